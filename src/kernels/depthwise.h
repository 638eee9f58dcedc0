#pragma once

// Depthwise convolution has no sum over channels for the microkernel to reuse its loads on. Here each input that is
// loaded serves several taps of neighbouring outputs instead.

#include "kernels/epilogue.h"

namespace netc::kernels {
namespace {

constexpr int kPixels = Depthwise::kPixels;

/// `Taps` adjacent taps of one row of the filter. `pixel(i)` is the i-th input that they reach.
template <int Taps, int Stride, class Pixel>
NETC_INLINE void slide(const float* weights, Index weight_step, Vec (&sums)[kPixels], Pixel pixel) {
  Vec factors[Taps];
  NETC_UNROLL for (int tap = 0; tap < Taps; ++tap) factors[tap] = load(weights + tap * weight_step);
  NETC_UNROLL for (int i = 0; i < (kPixels - 1) * Stride + Taps; ++i) {
    if (i % Stride >= Taps) continue;
    const Vec value = pixel(i);
    NETC_UNROLL for (int tap = i % Stride; tap < Taps; tap += Stride) {
      if (i >= tap && (i - tap) / Stride < kPixels) {
        sums[(i - tap) / Stride] = multiply_add(value, factors[tap], sums[(i - tap) / Stride]);
      }
    }
  }
}

/// The outputs [left, left + kPixels) of some rows. Filters of `Taps` slide whole; with 1, any geometry works.
template <int Taps, int Stride, bool Clipped>
[[gnu::flatten]] void depthwise_strip(const Depthwise& arguments, Index top, Index bottom, Index left) {
  const Depthwise d = arguments;
  const Index* const columns = d.x.offsets + left * d.x.stride;
  const Index pixel_step = columns[2 * (Taps > 1 ? 1 : d.x.stride)] - columns[Taps > 1 ? 1 : d.x.stride];
  const Index count = Clipped ? d.x.outputs - left : kPixels;
  for (Index y = top; y < bottom; ++y) {
    const Index* first_row = d.y.offsets + y * d.y.stride;
    const float* first_weights = d.weights;
    Index height = d.y.taps;
    for (; height > 0 && *first_row < 0; --height, first_row += d.y.dilation) first_weights += d.x.taps * d.weight_step;
    while (height > 0 && first_row[(height - 1) * d.y.dilation] < 0) --height;
    const float* const next_row = d.in + first_row[height * d.y.dilation] + columns[1];  // For the outputs below.
    const Index out = y * d.y.out_stride + left * d.x.out_stride;

    for_each_vector_once(d.length, [&](Index offset, auto part) {
      Vec sums[kPixels];
      NETC_UNROLL for (Vec& sum : sums) sum = load(d.bias + offset);
      const float* ahead = next_row + offset;
      NETC_UNROLL for (int i = 0; i < kPixels; ++i, ahead = opaque(ahead + pixel_step)) __builtin_prefetch(ahead);
      const float* weights = first_weights + offset;
      const Index* row = first_row;
      for (Index rows = height; rows > 0; --rows, row += d.y.dilation) {
        const float* const in = d.in + *row + offset;
        for (Index tap = 0; tap < (Taps > 1 ? 1 : d.x.taps); ++tap, weights = opaque(weights + Taps * d.weight_step)) {
          const Index* const reached = opaque(columns + tap * d.x.dilation);
          const float* next = in + *reached;
          slide<Taps, Stride>(weights, d.weight_step, sums, [&](int i) {
            if (Clipped) {
              const Index column = reached[Taps > 1 ? i : i * d.x.stride];
              return column >= 0 ? part.load(in + column) : Vec(0.F);
            }
            const Vec pixel = part.load(next);
            next = opaque(next + pixel_step);
            return pixel;
          });
        }
      }
      finish(d.epilogue, d.out, [&](auto base, auto visit) {
        base += out + offset;
        NETC_UNROLL for (int i = 0; i < kPixels; ++i, base = opaque(base + d.x.out_stride)) {
          if (i < count) visit(sums[i], base, part);
        }
      });
    });
  }
}

/// A few rows at a time: their shared inputs stay in the first-level cache, and the prefetcher can follow each row.
template <int Taps, int Stride>
void depthwise_strips(const Depthwise& d) {
  constexpr Index kRows = 8;
  const Index reach = greater((kPixels - 1) * d.x.stride + (d.x.taps - 1) * d.x.dilation, 0);
  for (Index top = 0; top < d.y.outputs; top += kRows) {
    for (Index left = 0; left < d.x.outputs; left += kPixels) {
      const Index* const columns = d.x.offsets + left * d.x.stride;
      const bool clipped = left + kPixels > d.x.outputs || (columns[0] | columns[reach]) < 0;
      (clipped ? depthwise_strip<Taps, Stride, true>
               : depthwise_strip<Taps, Stride, false>)(d, top, lesser(top + kRows, d.y.outputs), left);
    }
  }
}

void depthwise(const Depthwise& d) {
  const auto is = [&](Index taps, Index stride) {
    return d.x.dilation == 1 && d.x.taps == taps && d.x.stride == stride;
  };
  if (is(3, 1)) return depthwise_strips<3, 1>(d);
  if (is(5, 1)) return depthwise_strips<5, 1>(d);
  if (is(7, 1)) return depthwise_strips<7, 1>(d);
  depthwise_strips<1, 1>(d);
}

}  // namespace
}  // namespace netc::kernels
