// Winograd's input and output transforms, generated from the points for every F(m, r), and the test of their accuracy.
// engine/layers/winograd.h explains the first, and winograd_guard.cpp the second.

#include "kernels/entry_points.h"
#include "kernels/epilogue.h"
#include "kernels/winograd_points.h"

namespace netc::kernels::NETC_ISA {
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
      for (int k = 1; k < Size; ++k) {
        powers[pair][k] = powers[pair][k - 1] * static_cast<float>(winograd_point(Size, pair));
      }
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

template <int Size, int Height, bool Clipped, class Lanes>
NETC_INLINE void input_tile(const TileRow& t, const float* image, const Index* columns, Lanes part, float* out) {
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
    for_each_vector_once(t.length, [&](Index offset, auto part) {
      float* const out = transformed + tile * t.tile_stride + offset;
      clipped ? input_tile<Size, Height, true>(t, image + offset, columns, part, out)
              : input_tile<Size, Height, false>(t, image + offset, columns, part, out);
    });
  }
}

template <int Size = kLargestTile>
void input_tiles_of_size(const TileRow& t, const float* image, float* transformed) {
  if constexpr (Size > kSmallestTile) {
    if (t.size < Size) return input_tiles_of_size<Size - 1>(t, image, transformed);
  }
  if constexpr (Size <= kLargestSquareTile) {
    if (t.two_axes) return input_tiles<Size, Size>(t, image, transformed);
  }
  input_tiles<Size, 1>(t, image, transformed);
}

/// Positions are ordered by column, so each column is transformed first.
template <int Size, int Outputs>
NETC_INLINE void output_columns(const TileRow& t, const float* in, Vec (&lines)[Outputs][Size]) {
  NETC_UNROLL for (int x = 0; x < Size; ++x) {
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

template <int Size, int Outputs, bool TwoAxes>
[[gnu::flatten]] void output_tiles(const TileRow t, const float* transformed, const float* bias,
                                   const Epilogue epilogue, float* image) {
  constexpr int kHeight = TwoAxes ? Outputs : 1;
  for (Index tile = 0; tile < t.tiles; ++tile) {
    const Index* const columns = t.columns + tile * Outputs;
    for_each_vector_once(t.length, [&](Index offset, auto part) {
      const float* const in = transformed + tile * t.tile_stride + offset;
      Vec lines[kHeight][Size];
      if constexpr (TwoAxes) {
        output_columns(t, in, lines);
      } else {
        NETC_UNROLL for (int x = 0; x < Size; ++x) lines[0][x] = load(in + x * t.position_stride);
      }
      const Vec start = part.load(bias + offset);
      for (Index y = 0; y < kHeight && t.rows[y] >= 0; ++y) {
        Vec sums[Outputs];
        transform_output(lines[y], sums);
        NETC_UNROLL for (Vec& sum : sums) sum += start;
        const Index row = t.rows[y] + offset;
        finish(epilogue, image, [&](auto base, auto visit) {
          NETC_UNROLL for (int x = 0; x < Outputs; ++x) {
            if (columns[x] >= 0) visit(sums[x], base + row + columns[x], part);
          }
        });
      }
    });
  }
}

template <int Size = kLargestTile, int Outputs = Size - 1>
void output_tiles_of_size(const TileRow& t, const float* transformed, const float* bias, const Epilogue& epilogue,
                          float* image) {
  if constexpr (Size > kSmallestTile) {
    if (t.size < Size) return output_tiles_of_size<Size - 1>(t, transformed, bias, epilogue, image);
  }
  if constexpr (Outputs > 2) {
    if (t.outputs < Outputs) return output_tiles_of_size<Size, Outputs - 1>(t, transformed, bias, epilogue, image);
  }
  if constexpr (Size <= kLargestSquareTile) {
    if (t.two_axes) return output_tiles<Size, Outputs, true>(t, transformed, bias, epilogue, image);
  }
  output_tiles<Size, Outputs, false>(t, transformed, bias, epilogue, image);
}

/// The two sums of PixelNorms, in parts that are still to be added up.
struct Norms {
  Vec magnitude = Vec(0.F);
  Vec energy = Vec(0.F);

  NETC_INLINE void add(Vec x, Vec typical, Vec largest) {
    magnitude = multiply_add(xsimd::abs(x), typical, magnitude);
    energy = multiply_add(x * largest, x * largest, energy);
  }
  NETC_INLINE void add_to(const PixelNorms& n, Index at, Partial part) const {
    part.store(n.magnitudes + at, part.load(n.magnitudes + at) + magnitude);
    part.store(n.energies + at, part.load(n.energies + at) + energy);
  }
};

constexpr int kNormsAtOnce = 4;  // Enough independent sums to hide the latency of each.

[[gnu::flatten]] void norms_with_channels_in_lanes(const PixelNorms n) {
  for (Index first = 0; first < n.pixels; first += kLanes) {
    Vec magnitudes[kLanes];
    Vec energies[kLanes];
    for (Index done = 0; done < kLanes; done += kNormsAtOnce) {
      const float* pixels[kNormsAtOnce];
      NETC_UNROLL for (int i = 0; i < kNormsAtOnce; ++i) {
        pixels[i] = n.in + n.offsets[lesser(first + done + i, n.pixels - 1)];
      }
      Norms norms[kNormsAtOnce];
      for_each_vector(n.channels, [&](Index at, auto part) {
        const Vec typical = load(n.typical + at);
        const Vec largest = load(n.largest + at);
        NETC_UNROLL for (int i = 0; i < kNormsAtOnce; ++i) norms[i].add(part.load(pixels[i] + at), typical, largest);
      });
      NETC_UNROLL for (int i = 0; i < kNormsAtOnce; ++i) {
        magnitudes[done + i] = norms[i].magnitude;
        energies[done + i] = norms[i].energy;
      }
    }
    Norms{sum_each(magnitudes), sum_each(energies)}.add_to(n, first, Partial(n.pixels - first));
  }
}

[[gnu::flatten]] void norms_with_samples_in_lanes(const PixelNorms n) {
  for (Index first = 0; first < n.pixels; first += kNormsAtOnce) {
    const Index count = lesser(kNormsAtOnce, n.pixels - first);
    Index offsets[kNormsAtOnce];
    NETC_UNROLL for (int i = 0; i < kNormsAtOnce; ++i) offsets[i] = n.offsets[first + lesser(i, count - 1)];
    for_each_vector(n.samples, [&](Index sample, auto part) {
      Norms norms[kNormsAtOnce];
      const float* in = n.in + sample;
      for (Index channel = 0; channel < n.channels; ++channel, in += n.samples) {
        const Vec typical(n.typical[channel]);
        const Vec largest(n.largest[channel]);
        NETC_UNROLL for (int i = 0; i < kNormsAtOnce; ++i) norms[i].add(part.load(in + offsets[i]), typical, largest);
      }
      NETC_UNROLL for (int i = 0; i < kNormsAtOnce; ++i) {
        if (i < count) norms[i].add_to(n, (first + i) * n.samples + sample, Partial(n.samples - sample));
      }
    });
  }
}

/// Turns each pixel's magnitude into the least that its terms can come to, and its energy into its noise.
NETC_INLINE void bound_pixels(const WinogradTest& t) {
  // Squares underflow long before the values do, so a pixel that is not zero has at least this energy.
  constexpr float kLeastEnergy = 1e-30F;
  // Past this energy, or with NaN, a pixel counts as so noisy that every output that it reaches fails. That noise is
  // finite, so that a gain of zero keeps it out of the others.
  constexpr float kMostEnergy = 1e20F;
  constexpr float kOverwhelming = 1e34F;
  const Vec zero(0.F);
  for (Index at = 0; at < t.input_rows * t.pitch; at += kLanes) {
    const Vec magnitude = load(t.magnitudes + at);
    const Vec energy = at_least(load(t.energies + at), xsimd::select(magnitude > zero, Vec(kLeastEnergy), zero));
    const Vec terms = multiply_add(square_root(energy), Vec(-t.per_norm), magnitude * Vec(t.per_magnitude));
    const Vec noise = multiply_add(magnitude * Vec(t.coherence), magnitude, energy);
    const auto is_moderate = energy < Vec(kMostEnergy);
    store(t.magnitudes + at, xsimd::select(is_moderate, at_least(terms, zero), zero));
    store(t.energies + at, xsimd::select(is_moderate, noise, Vec(kOverwhelming)));
  }
}

/// Both the terms of a window and the noise of a tile are summed down the columns first, and then along the row.
template <int Height>
[[gnu::flatten]] bool test_tiles(const WinogradTest t) {
  bound_pixels(t);
  const Index rows = Height - t.y.outputs + 1;
  const Index columns = t.x.size - t.x.outputs + 1;
  // An output's tile may start up to `outputs - 1` pixels before it, so the line of noise has zeros on both sides.
  float* const terms_line = t.lines;
  float* const noise_line = t.lines + 2 * t.pitch;
  for (Index at = 0; at < t.pitch; at += kLanes) {
    store(noise_line - t.pitch + at, Vec(0.F));
    store(noise_line + t.pitch + at, Vec(0.F));
  }
  Vec any(0.F);
  for (Index y = 0, in_tile = 0; y < t.output_rows; ++y, in_tile = in_tile + 1 < t.y.outputs ? in_tile + 1 : 0) {
    const float* const top = t.energies + (y - in_tile) * t.pitch;
    const float* const gains = t.row_gains + in_tile * Height;
    for (Index at = 0; at < t.pitch; at += kLanes) {
      Vec noise(0.F);
      NETC_UNROLL for (int i = 0; i < Height; ++i) {
        noise = multiply_add(load(top + i * t.pitch + at), Vec(gains[i]), noise);
      }
      store(noise_line + at, noise);
      Vec terms(0.F);
      for (Index i = t.y.first_tap; i < rows; ++i) terms += load(t.magnitudes + (y + i) * t.pitch + at);
      store(terms_line + at, terms);
    }
    for (Index at = 0; at < t.length; at += kLanes) {
      Vec noise(0.F);
      const float* pixel = noise_line + at - (t.x.outputs - 1) * t.samples;
      const float* gain = t.column_gains + at;
      for (Index left = t.x.outputs - 1 + t.x.size; left > 0; --left, pixel += t.samples, gain += t.pitch) {
        noise = multiply_add(load(pixel), load(gain), noise);
      }
      Vec terms(0.F);
      for (Index i = t.x.first_tap; i < columns; ++i) terms += load(terms_line + at + i * t.samples);
      const auto exists = lane_numbers() < Vec(static_cast<float>(t.length - at));
      const Vec suspect = xsimd::select((noise > terms * terms) & exists, Vec(1.F), Vec(0.F));
      store(t.suspects + y * t.pitch + at, suspect);
      any |= suspect;
    }
  }
  return xsimd::any(any > Vec(0.F));
}

template <int Height = kLargestTile>
bool test_tiles_of_height(const WinogradTest& t) {
  if constexpr (Height > 1) {
    if (t.y.size < Height) return test_tiles_of_height<Height - 1>(t);
  }
  return test_tiles<Height>(t);
}

}  // namespace

void winograd_input(const TileRow& t, const float* image, float* transformed) {
  input_tiles_of_size(t, image, transformed);
}

void winograd_output(const TileRow& t, const float* transformed, const float* bias, const Epilogue& epilogue,
                     float* image) {
  output_tiles_of_size(t, transformed, bias, epilogue, image);
}

void add_pixel_norms(const PixelNorms& n) {
  n.samples == 1 ? norms_with_channels_in_lanes(n) : norms_with_samples_in_lanes(n);
}

bool winograd_test(const WinogradTest& t) { return test_tiles_of_height(t); }

}  // namespace netc::kernels::NETC_ISA
