#pragma once

// Sums are pairwise, so their error grows with the logarithm of the count.

#include "kernels/simd.h"

namespace netc::kernels {
namespace {

constexpr Index kLeafRows = 128;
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

template <class Fold>
void fold_columns(const float* in, Index stride, Index rows, Index length, const Vec* centres, Totals* totals) {
  const Index leaf = length > kLanes ? kLeafRows / 4 : kLeafRows;  // Few enough streams for the prefetcher.
  if (rows <= leaf) {
    return for_each_vector(length, [&](Index offset, auto part) {
      const Vec centre = std::is_same_v<Fold, MomentsFold> ? centres[offset / kLanes] : Vec(0.F);
      totals[offset / kLanes] = fold_leaf<Fold>(in + offset, stride, rows, centre, part);
    });
  }
  const Index half = round_up(rows / 2, leaf);
  Totals rest[kReduceVectors];
  fold_columns<Fold>(in, stride, half, length, centres, totals);
  fold_columns<Fold>(in + half * stride, stride, rows - half, length, centres, rest);
  for (Index i = 0; i * kLanes < length; ++i) totals[i] = merge<Fold>(totals[i], rest[i]);
}

/// The result is in every lane.
template <class Fold>
NETC_INLINE Totals fold_row(const float* in, Index length, Vec centre) {
  const Index whole = length / kLanes;
  Totals total;
  if (whole <= kLeafRows) {
    total = fold_leaf<Fold>(in, kLanes, whole, centre, Whole{});
  } else {
    const Vec centres[] = {centre};
    Totals totals[1];
    fold_columns<Fold>(in, kLanes, whole, kLanes, centres, totals);
    total = totals[0];
  }
  if (const Index rest = length % kLanes) {
    const auto inside = lane_numbers() < Vec(static_cast<float>(rest));
    const Vec neutral = std::is_same_v<Fold, MomentsFold> ? centre : Vec(Fold::kStart);
    total = Fold::take(total, xsimd::select(inside, Part(rest).load(in + whole * kLanes), neutral), centre);
  }
  const auto combine = [](Vec a, Vec b) { return Fold::merge(a, b); };
  return {across_lanes(total.first, combine), across_lanes(total.second, combine)};
}

template <class Fold>
[[gnu::flatten]] void reduce_rows(const Reduce r) {
  for (Index row = 0; row < r.rows; ++row) {
    r.out[row * r.out_stride] =
        r.scale * first_lane(fold_row<Fold>(r.in + row * r.in_stride, r.length, Vec(0.F)).first);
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
};

[[gnu::flatten]] void row_moments(const Reduce r) {
  const Vec share(1.F / static_cast<float>(r.length));
  for (Index row = 0; row < r.rows; ++row) {
    const float* const in = r.in + row * r.in_stride;
    const auto about = [&](Vec centre) { return Moments(fold_row<MomentsFold>(in, r.length, centre), centre, share); };
    Moments moments = about(Vec(*in));
    if (xsimd::any(moments.is_rough)) moments = about(moments.mean);
    r.out[row * r.out_stride] = first_lane(moments.mean);
    r.variance[row * r.out_stride] = first_lane(moments.variance);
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
    if (xsimd::any(moments.is_rough)) {  // Only those lanes change, so that no example affects another.
      centres[i] = moments.mean;
      fold_columns<MomentsFold>(in + at, r.in_stride, r.rows, lesser(kLanes, length - at), &centres[i], &totals[i]);
      const Moments again(totals[i], centres[i], share);
      moments.mean = xsimd::select(moments.is_rough, again.mean, moments.mean);
      moments.variance = xsimd::select(moments.is_rough, again.variance, moments.variance);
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
    case Reduce::Sum: return reduce_rows<SumFold>(r);
    case Reduce::Max: return reduce_rows<MaxFold>(r);
    case Reduce::Squares: return reduce_rows<SquaresFold>(r);
    case Reduce::Moments: return row_moments(r);
  }
}

}  // namespace
}  // namespace netc::kernels
