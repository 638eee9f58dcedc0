#pragma once

// Winograd's input and output transforms, generated from the points for every F(m, r).

#include "kernels/epilogue.h"
#include "kernels/winograd_points.h"

namespace netc::kernels {
namespace {

template <int Size>
struct Transform {
  static constexpr int kPairs = point_pairs(Size);
  static constexpr int kHasZero = 1 - Size % 2;

  /// [i]: the product of (x^2 - p^2) over every pair but i, in powers of x^2. [kPairs] leaves none out.
  float vanishing[kPairs + 1][kPairs + 1] = {};
  float powers[kPairs][Size] = {};

  constexpr Transform() {
    for (int skipped = 0; skipped <= kPairs; ++skipped) {
      float* const terms = vanishing[skipped];
      terms[0] = 1;
      for (int pair = 0; pair < kPairs; ++pair) {
        if (pair == skipped) continue;
        const auto square = static_cast<float>(winograd_point(Size, pair) * winograd_point(Size, pair));
        for (int k = kPairs; k >= 0; --k) terms[k] = (k > 0 ? terms[k - 1] : 0) - square * terms[k];
      }
    }
    for (int pair = 0; pair < kPairs; ++pair) {
      powers[pair][0] = 1;
      for (int k = 1; k < Size; ++k)
        powers[pair][k] = powers[pair][k - 1] * static_cast<float>(winograd_point(Size, pair));
    }
  }
};
template <int Size>
constexpr Transform<Size> kTransform;

/// total + factor * x, where the compiler knows the factor.
NETC_INLINE Vec add_scaled(Vec total, float factor, Vec x) {
  if (factor == 1) return total + x;
  return factor == -1 ? total - x : multiply_add(Vec(factor), x, total);
}

template <int Size>
NETC_INLINE void transform_input(const Vec (&in)[Size], Vec (&out)[Size]) {
  constexpr int kPairs = Transform<Size>::kPairs;
  constexpr int kHasZero = Transform<Size>::kHasZero;
  const auto alternate = [&](int skipped, int first) {
    const int degree = skipped == kPairs ? kPairs : kPairs - 1;
    Vec total = in[first + 2 * degree];
    NETC_UNROLL for (int k = 0; k < degree; ++k) {
      total = add_scaled(total, kTransform<Size>.vanishing[skipped][k], in[first + 2 * k]);
    }
    return total;
  };
  NETC_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
    const Vec lower = alternate(pair, kHasZero);
    const Vec upper = alternate(pair, kHasZero + 1);
    out[2 * pair] = add_scaled(upper, kTransform<Size>.powers[pair][1], lower);
    out[2 * pair + 1] = add_scaled(upper, -kTransform<Size>.powers[pair][1], lower);
  }
  if (kHasZero) out[Size - 2] = alternate(kPairs, 0);
  out[Size - 1] = alternate(kPairs, kHasZero);
}

template <int Size, int Outputs>
NETC_INLINE void transform_output(const Vec (&in)[Size], Vec (&out)[Outputs]) {
  NETC_UNROLL for (int pair = 0; pair < Transform<Size>::kPairs; ++pair) {
    const Vec by_parity[] = {in[2 * pair] + in[2 * pair + 1], in[2 * pair] - in[2 * pair + 1]};
    NETC_UNROLL for (int k = 0; k < Outputs; ++k) {
      const float power = kTransform<Size>.powers[pair][k];
      out[k] = pair == 0 ? by_parity[k % 2] * Vec(power) : add_scaled(out[k], power, by_parity[k % 2]);
    }
  }
  if (Transform<Size>::kHasZero) out[0] += in[Size - 2];
  out[Outputs - 1] += in[Size - 1];
}

template <int Size, int Height, bool Clipped>
NETC_INLINE void input_tile(const TileRow& t, const float* image, const Index* columns, Part part, float* out) {
  Vec lines[Height][Size];
  NETC_UNROLL for (int y = 0; y < Height; ++y) {
    const Index row = opaque(t.rows)[y];
    const float* const in = opaque(image + row);
    Vec pixels[Size];
    NETC_UNROLL for (int x = 0; x < Size; ++x) {
      pixels[x] = !Clipped || (row | columns[x]) >= 0 ? part.load(in + columns[x]) : Vec(0.F);
    }
    transform_input(pixels, lines[y]);
  }
  NETC_UNROLL for (int x = 0; x < Size; ++x) {
    Vec column[Height];
    NETC_UNROLL for (int y = 0; y < Height; ++y) column[y] = lines[y][x];
    Vec positions[Height] = {column[0]};
    if constexpr (Height > 1) transform_input(column, positions);
    NETC_UNROLL for (int y = 0; y < Height; ++y, out += t.position_stride) {
      part.store(out, positions[y]);
      out = opaque(out);
    }
  }
}

template <int Size, int Height>
[[gnu::flatten]] void input_tiles(const TileRow t, const float* image, float* transformed) {
  for (Index tile = 0; tile < t.tiles; ++tile) {
    const Index* const columns = t.columns + tile * t.outputs;
    const bool clipped = (t.rows[0] | t.rows[Height - 1] | columns[0] | columns[Size - 1]) < 0;
    for (Index offset = 0; offset < t.length; offset += kLanes) {
      float* const out = transformed + tile * t.tile_stride + offset;
      const Part part(t.length - offset);
      clipped ? input_tile<Size, Height, true>(t, image + offset, columns, part, out)
              : input_tile<Size, Height, false>(t, image + offset, columns, part, out);
    }
  }
}

template <int Size = kLargestTile>
void winograd_input(const TileRow& t, const float* image, float* transformed) {
  if (t.size == Size) return (t.two_axes ? input_tiles<Size, Size> : input_tiles<Size, 1>)(t, image, transformed);
  if constexpr (Size > kSmallestTile) winograd_input<Size - 1>(t, image, transformed);
}

/// Positions are ordered by column, so each column is transformed first.
template <int Size, int Outputs>
NETC_INLINE void output_columns(const TileRow& t, const float* in, Vec (&lines)[Outputs][Size]) {
  for (int x = 0; x < Size; ++x) {
    Vec positions[Size];
    NETC_UNROLL for (int y = 0; y < Size; ++y, in += t.position_stride) {
      positions[y] = load(in);
      in = opaque(in);
    }
    Vec column[Outputs];
    transform_output(positions, column);
    NETC_UNROLL for (int y = 0; y < Outputs; ++y) lines[y][x] = column[y];
  }
}

template <int Size, int Outputs>
[[gnu::flatten]] bool output_tiles(const TileRow t, const float* transformed, const float* bias,
                                   const Epilogue epilogue, float* image) {
  const Index height = t.two_axes ? Outputs : 1;
  Vec trouble(0.F);  // Zero times a sum is NaN unless the sum is finite.
  for (Index tile = 0; tile < t.tiles; ++tile) {
    const Index* const columns = t.columns + tile * Outputs;
    for (Index offset = 0; offset < t.length; offset += kLanes) {
      const float* const in = transformed + tile * t.tile_stride + offset;
      const Part part(t.length - offset);
      Vec lines[Outputs][Size];
      if (t.two_axes) {
        output_columns(t, in, lines);
      } else {
        NETC_UNROLL for (int x = 0; x < Size; ++x) lines[0][x] = load(in + x * t.position_stride);
      }
      const Vec start = part.load(bias + offset);
      Vec total(0.F);
      for (Index y = 0; y < height && t.rows[y] >= 0; ++y) {
        Vec sums[Outputs];
        transform_output(lines[y], sums);
        total += sums[0] + sums[Outputs - 1];  // Between them, these two read every position.
        NETC_UNROLL for (Vec& sum : sums) sum += start;
        const Index row = t.rows[y] + offset;
        finish(epilogue, image, [&](auto base, auto visit) {
          NETC_UNROLL for (int x = 0; x < Outputs; ++x) {
            if (columns[x] >= 0) visit(sums[x], base + row + columns[x], part);
          }
        });
      }
      const auto used = lane_numbers() < Vec(static_cast<float>(t.length - offset));
      trouble += xsimd::select(used, total, Vec(0.F)) * Vec(0.F);
    }
  }
  return !xsimd::any(xsimd::isnan(trouble));
}

template <int Size = kLargestTile, int Outputs = Size - 1>
bool winograd_output(const TileRow& t, const float* transformed, const float* bias, const Epilogue& epilogue,
                     float* image) {
  if constexpr (Size > kSmallestTile) {
    if (t.size < Size) return winograd_output<Size - 1>(t, transformed, bias, epilogue, image);
  }
  if constexpr (Outputs > 2) {
    if (t.outputs < Outputs) return winograd_output<Size, Outputs - 1>(t, transformed, bias, epilogue, image);
  }
  return output_tiles<Size, Outputs>(t, transformed, bias, epilogue, image);
}

}  // namespace
}  // namespace netc::kernels
