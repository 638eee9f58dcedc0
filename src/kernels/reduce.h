#pragma once

// Sums are pairwise, so their error grows with the logarithm of the count. A variance is a second pass, about the mean.

#include "kernels/simd.h"

namespace netc::kernels {
namespace {

constexpr Index kLeafRows = 128;
constexpr Index kReduceVectors = 32;  ///< The columns that are reduced together.

// A fold takes in values, which it may measure from a centre, and merges partial results.
struct SumFold {
  static constexpr float kStart = 0;
  NETC_INLINE static Vec take(Vec total, Vec x, Vec centre) { return total + (x - centre); }
  NETC_INLINE static Vec merge(Vec a, Vec b) { return a + b; }
};
struct SquaresFold : SumFold {
  NETC_INLINE static Vec take(Vec total, Vec x, Vec centre) { return multiply_add(x - centre, x - centre, total); }
};
struct MaxFold {
  static constexpr float kStart = -kInfinity;
  NETC_INLINE static Vec take(Vec total, Vec x, Vec /*centre*/) { return larger(total, x); }
  NETC_INLINE static Vec merge(Vec a, Vec b) { return larger(a, b); }
};

template <class Fold, class Reader>
NETC_INLINE Vec fold_leaf(const float* in, Index stride, Index rows, Vec centre, Reader reader) {
  Vec totals[4] = {Vec(Fold::kStart), Vec(Fold::kStart), Vec(Fold::kStart), Vec(Fold::kStart)};
  for (; rows >= 4; rows -= 4) {
    NETC_UNROLL for (Vec& total : totals) {
      total = Fold::take(total, reader.load(in), centre);
      in += stride;
    }
  }
  for (; rows > 0; --rows, in += stride) totals[3] = Fold::take(totals[3], reader.load(in), centre);
  return Fold::merge(Fold::merge(totals[0], totals[1]), Fold::merge(totals[2], totals[3]));
}

template <class Fold>
void fold_columns(const float* in, Index stride, Index rows, Index length, const Vec* centres, Vec* totals) {
  if (rows <= kLeafRows) {
    return for_each_vector(length, [&](Index offset, auto part) {
      totals[offset / kLanes] = fold_leaf<Fold>(in + offset, stride, rows, centres[offset / kLanes], part);
    });
  }
  const Index half = round_up(rows / 2, kLeafRows);
  Vec rest[kReduceVectors];
  fold_columns<Fold>(in, stride, half, length, centres, totals);
  fold_columns<Fold>(in + half * stride, stride, rows - half, length, centres, rest);
  for (Index i = 0; i * kLanes < length; ++i) totals[i] = Fold::merge(totals[i], rest[i]);
}

/// The result is in every lane.
template <class Fold>
NETC_INLINE Vec fold_row(const float* in, Index length, Vec centre) {
  const Index whole = length / kLanes;
  Vec total;
  if (whole <= kLeafRows) {
    total = fold_leaf<Fold>(in, kLanes, whole, centre, Whole{});
  } else {
    const Vec centres[] = {centre};
    Vec totals[1];
    fold_columns<Fold>(in, kLanes, whole, kLanes, centres, totals);
    total = totals[0];
  }
  if (const Index rest = length % kLanes) {
    const Vec with_rest = Fold::take(total, Part(rest).load(in + whole * kLanes), centre);
    total = xsimd::select(lane_numbers() < Vec(static_cast<float>(rest)), with_rest, total);
  }
  return across_lanes(total, [](Vec a, Vec b) { return Fold::merge(a, b); });
}

template <class Fold>
[[gnu::flatten]] void reduce_rows(const Reduce r) {
  for (Index row = 0; row < r.rows; ++row) {
    r.out[row * r.out_stride] = r.scale * first_lane(fold_row<Fold>(r.in + row * r.in_stride, r.length, Vec(0.F)));
  }
}

// Moments measure the mean from the first value, so that a large offset costs no digits.
[[gnu::flatten]] void row_moments(const Reduce r) {
  const Vec share(1.F / static_cast<float>(r.length));
  const Index block = greater(1, 4096 / r.length);  // Rows in turn, so that one need not wait for its own mean.
  for (Index first = 0; first < r.rows; first += block) {
    const Index end = lesser(first + block, r.rows);
    for (Index row = first; row < end; ++row) {
      const float* const in = r.in + row * r.in_stride;
      r.out[row * r.out_stride] = first_lane(multiply_add(fold_row<SumFold>(in, r.length, Vec(*in)), share, Vec(*in)));
    }
    for (Index row = first; row < end; ++row) {
      const Vec mean(r.out[row * r.out_stride]);
      r.variance[row * r.out_stride] =
          first_lane(fold_row<SquaresFold>(r.in + row * r.in_stride, r.length, mean) * share);
    }
  }
}

void reduce_columns(const Reduce& r, Index start, Index length) {
  const float* const in = r.in + start;
  const bool moments = r.kind == Reduce::Moments;
  const Vec scale(moments ? 1.F / static_cast<float>(r.rows) : r.scale);
  Vec centres[kReduceVectors];
  Vec totals[kReduceVectors];
  for_each_vector(length, [&](Index at, auto part) { centres[at / kLanes] = moments ? part.load(in + at) : Vec(0.F); });
  const auto fold = r.kind == Reduce::Max       ? fold_columns<MaxFold>
                    : r.kind == Reduce::Squares ? fold_columns<SquaresFold>
                                                : fold_columns<SumFold>;
  fold(in, r.in_stride, r.rows, length, centres, totals);
  for_each_vector(length, [&](Index at, auto part) {
    centres[at / kLanes] = multiply_add(totals[at / kLanes], scale, centres[at / kLanes]);
    part.store(r.out + start + at, centres[at / kLanes]);
  });
  if (!moments) return;
  fold_columns<SquaresFold>(in, r.in_stride, r.rows, length, centres, totals);
  for_each_vector(length,
                  [&](Index at, auto part) { part.store(r.variance + start + at, totals[at / kLanes] * scale); });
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
