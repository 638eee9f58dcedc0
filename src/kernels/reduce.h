#pragma once

// Sums are pairwise, so their error grows with the logarithm of the count.

#include "kernels/simd.h"

namespace netc::kernels {
namespace {

// The terms that are added one after another, before sums are joined in pairs.
constexpr Index kLeafVectors = 128;   ///< Of one row.
constexpr Index kLeafRows = 32;       ///< Of columns: few enough streams for the processor's prefetcher.
constexpr Index kReduceVectors = 32;  ///< The columns that are reduced together.

// A fold takes in values and merges partial results. Only that of the moments needs a second total, or the centre.
struct Totals {
  Vec first, second;
};
struct SumFold {
  static constexpr float kStart = 0;
  NETC_INLINE static Totals take(Totals t, Vec x, Vec /*centre*/) { return {t.first + x, t.second}; }
  NETC_INLINE static Vec merge(Vec a, Vec b) { return a + b; }
};
struct SquaresFold : SumFold {
  NETC_INLINE static Totals take(Totals t, Vec x, Vec /*centre*/) { return {multiply_add(x, x, t.first), t.second}; }
};
struct MomentsFold : SumFold {
  NETC_INLINE static Totals take(Totals t, Vec x, Vec centre) {
    return {t.first + (x - centre), multiply_add(x - centre, x - centre, t.second)};
  }
};
struct MaxFold {
  static constexpr float kStart = -kInfinity;
  NETC_INLINE static Totals take(Totals t, Vec x, Vec /*centre*/) { return {larger(t.first, x), t.second}; }
  NETC_INLINE static Vec merge(Vec a, Vec b) { return larger(a, b); }
};

template <class Fold>
NETC_INLINE Totals merge(Totals a, Totals b) {
  return {Fold::merge(a.first, b.first), std::is_same_v<Fold, MomentsFold> ? a.second + b.second : a.second};
}

template <class Fold, class Reader>
NETC_INLINE Totals fold_leaf(const float* in, Index stride, Index rows, Vec centre, Reader reader) {
  const Totals start{Vec(Fold::kStart), Vec(0.F)};
  Totals totals[4] = {start, start, start, start};
  for (; rows >= 4; rows -= 4) {
    NETC_UNROLL for (Totals& total : totals) {
      total = Fold::take(total, reader.load(in), centre);
      in = opaque(in + stride);
    }
  }
  for (; rows > 0; --rows, in += stride) totals[3] = Fold::take(totals[3], reader.load(in), centre);
  return merge<Fold>(merge<Fold>(totals[0], totals[1]), merge<Fold>(totals[2], totals[3]));
}

template <class Fold, Index Leaf = kLeafRows>
void fold_columns(const float* in, Index stride, Index rows, Index length, const Vec* centres, Totals* totals) {
  if (rows <= Leaf) {
    return for_each_vector(length, [&](Index offset, auto part) {
      const Vec centre = std::is_same_v<Fold, MomentsFold> ? centres[offset / kLanes] : Vec(0.F);
      totals[offset / kLanes] = fold_leaf<Fold>(in + offset, stride, rows, centre, part);
    });
  }
  const Index half = round_up(rows / 2, Leaf);
  Totals rest[kReduceVectors];
  fold_columns<Fold, Leaf>(in, stride, half, length, centres, totals);
  fold_columns<Fold, Leaf>(in + half * stride, stride, rows - half, length, centres, rest);
  for (Index i = 0; i * kLanes < length; ++i) totals[i] = merge<Fold>(totals[i], rest[i]);
}

/// Each lane of the result holds the total of a part of the row.
template <class Fold>
NETC_INLINE Totals fold_row(const float* in, Index length, Vec centre) {
  const Index whole = length / kLanes;
  Totals total;
  if (whole <= kLeafVectors) {
    total = fold_leaf<Fold>(in, kLanes, whole, centre, Whole{});
  } else {
    const Vec centres[] = {centre};
    Totals totals[1];
    fold_columns<Fold, kLeafVectors>(in, kLanes, whole, kLanes, centres, totals);
    total = totals[0];
  }
  if (const Index rest = length % kLanes) {
    const auto inside = lane_numbers() < Vec(static_cast<float>(rest));
    const Vec neutral = std::is_same_v<Fold, MomentsFold> ? centre : Vec(Fold::kStart);
    total = Fold::take(total, xsimd::select(inside, Partial(rest).load(in + whole * kLanes), neutral), centre);
  }
  return total;
}

/// The totals of up to a vector of rows, one in each lane. Rows share the shuffles that a sum across lanes needs.
template <class Fold>
NETC_INLINE Totals sum_rows(const Reduce& r, Index first, Index count, const float* centres) {
  Vec firsts[kLanes];
  Vec seconds[kLanes];
  for (Index i = 0; i < kLanes; ++i) {
    Totals total{Vec(0.F), Vec(0.F)};
    if (i < count) total = fold_row<Fold>(r.in + (first + i) * r.in_stride, r.length, Vec(centres[i]));
    firsts[i] = total.first;
    seconds[i] = total.second;
  }
  return {sum_each(firsts), sum_each(seconds)};
}

NETC_INLINE void store_strided(float* to, Index stride, Vec values, Index count) {
  if (stride == 1) return Partial(count).store(to, values);
  float lanes[kLanes];
  store(lanes, values);
  for (Index i = 0; i < count; ++i) to[i * stride] = lanes[i];
}

template <class Fold>
[[gnu::flatten]] void row_sums(const Reduce r) {
  constexpr float kNoCentres[kLanes] = {};
  for (Index row = 0; row < r.rows; row += kLanes) {
    const Index count = lesser(kLanes, r.rows - row);
    const Vec sums = sum_rows<Fold>(r, row, count, kNoCentres).first;
    store_strided(r.out + row * r.out_stride, r.out_stride, sums * Vec(r.scale), count);
  }
}

[[gnu::flatten]] void row_maxima(const Reduce r) {
  for (Index row = 0; row < r.rows; ++row) {
    const Vec maxima = fold_row<MaxFold>(r.in + row * r.in_stride, r.length, Vec(0.F)).first;
    r.out[row * r.out_stride] = first_lane(across_lanes(maxima, [](Vec a, Vec b) { return larger(a, b); }));
  }
}

/// Moments are measured from the first value, so a large mean costs no digits. In the rare case that this value is far
/// from the mean, they are measured again from the mean.
struct Moments {
  Vec mean, variance;
  Vec::batch_bool_type is_rough;

  NETC_INLINE Moments(Totals totals, Vec centre, Vec share) {
    const Vec shift = totals.first * share;
    mean = centre + shift;
    // If the squares overflow, the variance does too.
    variance = xsimd::select(totals.second == Vec(kInfinity), totals.second,
                             at_least(totals.second * share - shift * shift, Vec(0.F)));
    is_rough = shift * shift > variance * Vec(12.F);
  }

  /// Only the rough lanes change, so that no example affects another.
  NETC_INLINE void refine(const Moments& again) {
    mean = xsimd::select(is_rough, again.mean, mean);
    variance = xsimd::select(is_rough, again.variance, variance);
  }
};

[[gnu::flatten]] void row_moments(const Reduce r) {
  const Vec share(1.F / static_cast<float>(r.length));
  for (Index row = 0; row < r.rows; row += kLanes) {
    const Index count = lesser(kLanes, r.rows - row);
    float centres[kLanes] = {};
    const auto measure = [&] {
      const Totals totals = sum_rows<MomentsFold>(r, row, count, centres);
      return Moments(totals, load(centres), share);
    };
    for (Index i = 0; i < count; ++i) centres[i] = r.in[(row + i) * r.in_stride];
    Moments moments = measure();
    if (xsimd::any(moments.is_rough)) {
      store(centres, moments.mean);
      moments.refine(measure());
    }
    store_strided(r.out + row * r.out_stride, r.out_stride, moments.mean, count);
    store_strided(r.variance + row * r.out_stride, r.out_stride, moments.variance, count);
  }
}

void column_moments(const Reduce& r, Index start, Index length) {
  const float* const in = r.in + start;
  const Vec share(1.F / static_cast<float>(r.rows));
  Vec centres[kReduceVectors];
  Totals totals[kReduceVectors];
  for_each_vector(length, [&](Index at, auto part) { centres[at / kLanes] = part.load(in + at); });
  fold_columns<MomentsFold>(in, r.in_stride, r.rows, length, centres, totals);
  for_each_vector(length, [&](Index at, auto part) {
    const Index i = at / kLanes;
    Moments moments(totals[i], centres[i], share);
    if (xsimd::any(moments.is_rough)) {
      centres[i] = moments.mean;
      fold_columns<MomentsFold>(in + at, r.in_stride, r.rows, lesser(kLanes, length - at), &centres[i], &totals[i]);
      moments.refine(Moments(totals[i], centres[i], share));
    }
    part.store(r.out + start + at, moments.mean);
    part.store(r.variance + start + at, moments.variance);
  });
}

void reduce_columns(const Reduce& r, Index start, Index length) {
  if (r.kind == Reduce::Moments) return column_moments(r, start, length);
  Totals totals[kReduceVectors];
  const auto fold = r.kind == Reduce::Max       ? fold_columns<MaxFold>
                    : r.kind == Reduce::Squares ? fold_columns<SquaresFold>
                                                : fold_columns<SumFold>;
  fold(r.in + start, r.in_stride, r.rows, length, nullptr, totals);
  for_each_vector(
      length, [&](Index at, auto part) { part.store(r.out + start + at, totals[at / kLanes].first * Vec(r.scale)); });
}

void reduce(const Reduce& r) {
  if (!r.along_rows) {
    constexpr Index kWidth = kReduceVectors * kLanes;
    for (Index start = 0; start < r.length; start += kWidth) reduce_columns(r, start, lesser(kWidth, r.length - start));
    return;
  }
  switch (r.kind) {
    case Reduce::Sum: return row_sums<SumFold>(r);
    case Reduce::Max: return row_maxima(r);
    case Reduce::Squares: return row_sums<SquaresFold>(r);
    case Reduce::Moments: return row_moments(r);
  }
}

}  // namespace
}  // namespace netc::kernels
