#pragma once

// Pixels as blends of other pixels: pooling, resizing and grid sampling. A pixel's channels are in the lanes.

#include "kernels/cubic.h"
#include "kernels/simd.h"

namespace netc::kernels {
namespace {

/// A Height or Width of 0 is not known until run time.
template <bool Maximum, int Height, int Width>
[[gnu::flatten]] void resample_row(const Resample r) {
  const Index height = Height > 0 ? Height : r.vertical_count;
  for (Index x = 0; x < r.width; ++x) {
    const WeightedPixel* const across = r.horizontal + r.starts[x];
    const Index width = Width > 0 ? Width : r.starts[x + 1] - r.starts[x];
    for_each_vector(r.length, [&](Index offset, auto part) {
      Vec result(Maximum ? -kInfinity : 0.F);
      for (Index i = 0; i < height; ++i) {
        const float* const row = r.in + r.vertical[i].offset + offset;
        Vec line = part.load(row + across[0].offset);
        if (!Maximum) line *= Vec(across[0].weight);
        for (Index j = 1; j < width; ++j) {
          const Vec value = part.load(row + across[j].offset);
          line = Maximum ? larger(line, value) : multiply_add(value, Vec(across[j].weight), line);
        }
        result = Maximum ? larger(line, result) : multiply_add(line, Vec(r.vertical[i].weight), result);
      }
      part.store(r.out + x * r.out_stride + offset, result);
    });
  }
}

template <bool Maximum>
void resample_as(const Resample& r) {
  bool pairs = r.vertical_count == 2;
  for (Index x = 0; pairs && x < r.width; ++x) pairs = r.starts[x + 1] - r.starts[x] == 2;
  pairs ? resample_row<Maximum, 2, 2>(r) : resample_row<Maximum, 0, 0>(r);
}

void resample(const Resample& r) { r.maximum ? resample_as<true>(r) : resample_as<false>(r); }

/// Brings a coordinate, in pixels, inside the image, unless what is outside is zeros.
NETC_INLINE Vec bring_inside(const GridSample& g, Vec at, float extent) {
  if (g.outside == GridSample::Zeros) return at;
  if (g.outside == GridSample::Reflection && extent > 1) {
    const Vec edge(g.align_corners ? 0.F : -.5F);
    const Vec period(2 * (g.align_corners ? extent - 1 : extent));
    const Vec distance = xsimd::abs(at - edge);
    const Vec phase = distance - xsimd::floor(distance / period) * period;
    at = at_most(phase, period - phase) + edge;
  }
  return clamp(at, Vec(0.F), Vec(extent - 1));
}

/// Along one axis, for a vector of grid points. A pixel of -1 is outside.
template <int Taps>
struct AxisTaps {
  std::int32_t pixels[Taps][kLanes];
  float weights[Taps][kLanes];

  NETC_INLINE AxisTaps(const GridSample& g, Vec normalised, Index size) {
    const auto extent = static_cast<float>(size);
    const Vec shifted = normalised + Vec(1.F);
    Vec at = g.align_corners ? shifted * Vec((extent - 1) / 2) : multiply_add(shifted, Vec(extent / 2), Vec(-.5F));
    if (Taps < 4) at = bring_inside(g, at, extent);
    const Vec base = Taps == 1 ? xsimd::nearbyint(at) : xsimd::floor(at);
    NETC_UNROLL for (int tap = 0; tap < Taps; ++tap) {
      Vec pixel = base + Vec(static_cast<float>(Taps == 4 ? tap - 1 : tap));
      const Vec distance = xsimd::abs(at - pixel);
      if (Taps == 4) {
        store(weights[tap], tap == 1 || tap == 2 ? cubic_near(distance) : cubic_far(distance));
        pixel = bring_inside(g, pixel, extent);
      } else {
        store(weights[tap], Taps == 2 ? Vec(1.F) - distance : Vec(1.F));
      }
      const auto inside = (pixel >= Vec(0.F)) & (pixel < Vec(extent));
      xsimd::batch_cast<std::int32_t>(xsimd::select(inside, pixel, Vec(-1.F))).store_unaligned(pixels[tap]);
    }
  }
};

template <int Taps>
[[gnu::flatten]] void grid_sample_with(const GridSample g) {
  for (Index first = 0; first < g.count; first += kLanes) {
    const Index count = lesser(kLanes, g.count - first);
    float points[2][kLanes] = {};
    for (Index i = 0; i < count; ++i) {
      points[0][i] = g.grid[2 * (first + i)];
      points[1][i] = g.grid[2 * (first + i) + 1];
    }
    const AxisTaps<Taps> across(g, load(points[0]), g.width);
    const AxisTaps<Taps> down(g, load(points[1]), g.height);
    for (Index i = 0; i < count; ++i) {
      for_each_vector(g.length, [&](Index offset, auto part) {
        Vec result(0.F);
        NETC_UNROLL for (int y = 0; y < Taps; ++y) {
          Vec line(0.F);
          NETC_UNROLL for (int x = 0; x < Taps; ++x) {
            if ((down.pixels[y][i] | across.pixels[x][i]) < 0) continue;
            const Index pixel = down.pixels[y][i] * g.row_stride + across.pixels[x][i] * g.pixel_stride;
            line = multiply_add(part.load(g.in + pixel + offset), Vec(across.weights[x][i]), line);
          }
          result = multiply_add(line, Vec(down.weights[y][i]), result);
        }
        part.store(g.out + (first + i) * g.out_stride + offset, result);
      });
    }
  }
}

void grid_sample(const GridSample& g) {
  (g.taps == 1 ? grid_sample_with<1> : g.taps == 2 ? grid_sample_with<2> : grid_sample_with<4>)(g);
}

}  // namespace
}  // namespace netc::kernels
