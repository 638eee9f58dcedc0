#pragma once

#include "kernels/activations.h"

namespace netc::kernels {
namespace {

/// Interleaves `Rows` vectors lane by lane. With as many rows as lanes, that is a transposition.
template <int Rows>
NETC_INLINE void interleave(Vec (&rows)[Rows]) {
  NETC_UNROLL for (int round = 1; round < Rows; round *= 2) {
    Vec next[Rows];
    NETC_UNROLL for (int i = 0; i < Rows / 2; ++i) zip(rows[i], rows[i + Rows / 2], next[2 * i], next[2 * i + 1]);
    NETC_UNROLL for (int i = 0; i < Rows; ++i) rows[i] = next[i];
  }
}

#if defined(__AVX2__)
/// Transposes each 4x4 of the rows where it stands. Shuffles within 128 bits are cheaper than zips.
NETC_INLINE void transpose_fours(Vec (&rows)[kLanes]) {
#if defined(__AVX512DQ__)
#define NETC_WIDE(name) _mm512_##name
#else
#define NETC_WIDE(name) _mm256_##name
#endif
  NETC_UNROLL for (Vec* four = rows; four != rows + kLanes; four += 4) {
    const Vec low[] = {NETC_WIDE(unpacklo_ps)(four[0], four[1]), NETC_WIDE(unpacklo_ps)(four[2], four[3])};
    const Vec high[] = {NETC_WIDE(unpackhi_ps)(four[0], four[1]), NETC_WIDE(unpackhi_ps)(four[2], four[3])};
    four[0] = NETC_WIDE(shuffle_ps)(low[0], low[1], 0x44);
    four[1] = NETC_WIDE(shuffle_ps)(low[0], low[1], 0xEE);
    four[2] = NETC_WIDE(shuffle_ps)(high[0], high[1], 0x44);
    four[3] = NETC_WIDE(shuffle_ps)(high[0], high[1], 0xEE);
  }
#undef NETC_WIDE
}
#endif

/// Wide vectors transpose each 4x4, and then move those.
NETC_INLINE void transpose_square(Vec (&rows)[kLanes]) {
#if defined(__AVX2__)
#if defined(__AVX512DQ__)
  const auto even = [](Vec a, Vec b) -> Vec { return _mm512_shuffle_f32x4(a, b, 0x88); };
  const auto odd = [](Vec a, Vec b) -> Vec { return _mm512_shuffle_f32x4(a, b, 0xDD); };
#else
  const auto even = [](Vec a, Vec b) -> Vec { return _mm256_permute2f128_ps(a, b, 0x20); };
  const auto odd = [](Vec a, Vec b) -> Vec { return _mm256_permute2f128_ps(a, b, 0x31); };
#endif
  transpose_fours(rows);
  NETC_UNROLL for (int distance = 4; distance < kLanes; distance *= 2) {
    NETC_UNROLL for (int i = 0; i < kLanes; ++i) {
      if ((i & distance) != 0) continue;
      const Vec first = rows[i];
      rows[i] = even(first, rows[i ^ distance]);
      rows[i ^ distance] = odd(first, rows[i ^ distance]);
    }
  }
#else
  interleave(rows);
#endif
}

/// Reads a square as its transpose.
template <class Reader>
NETC_INLINE void load_transposed(const float* in, Index stride, Index rows, Reader reader, Vec (&square)[kLanes]) {
#if defined(__AVX2__) && !defined(__AVX512DQ__)
  if constexpr (std::is_same_v<Reader, Whole>) {  // Loading half a vector at a time does the moves across halves.
    const float* lower = opaque(in + 4 * stride);
    NETC_UNROLL for (int i = 0; i < 4; ++i, in = opaque(in + stride), lower = opaque(lower + stride)) {
      square[i] = _mm256_loadu2_m128(lower, in);
      square[i + 4] = _mm256_loadu2_m128(lower + 4, in + 4);
    }
    return transpose_fours(square);
  }
#endif
  NETC_UNROLL for (int i = 0; i < kLanes; ++i, in = opaque(in + stride)) {
    square[i] = i < rows ? reader.load(in) : Vec(0.F);
  }
  transpose_square(square);
}

template <class Reader, class Writer, class Formula>
NETC_INLINE void transpose_part(const Transpose& t, Index row, Index column, Index rows, Index columns, Reader reader,
                                Writer writer, Formula formula) {
  const float* in = t.in + row * t.in_stride + column;
  float* out = t.out + column * t.out_stride + row;
  Vec square[kLanes];
  load_transposed(in, t.in_stride, rows, reader, square);
  NETC_UNROLL for (int first = 0; first < kLanes; first += kPackVectors) {
    Pack pack;
    NETC_UNROLL for (int i = 0; i < kPackVectors; ++i) pack.parts[i] = square[first + i];
    pack = formula(pack);
    NETC_UNROLL for (int i = 0; i < kPackVectors; ++i, out = opaque(out + t.out_stride)) {
      if (first + i < columns) writer.store(out, pack.parts[i]);
    }
  }
}

/// A few rows into a dense output, as upsampling and pixel shuffles need. Returns the columns that it did.
template <int Rows>
NETC_INLINE Index interleave_rows(const Transpose& t) {
  Index column = 0;
  for (; column + kLanes <= t.columns; column += kLanes) {
    Vec rows[Rows];
    NETC_UNROLL for (int i = 0; i < Rows; ++i) rows[i] = load(t.in + i * t.in_stride + column);
    interleave(rows);
    NETC_UNROLL for (int i = 0; i < Rows; ++i) store(t.out + column * Rows + i * kLanes, rows[i]);
  }
  return column;
}

template <class Formula>
[[gnu::flatten, gnu::noinline]] void transpose_from(const Transpose t, Index first, Formula formula) {
  // Far-apart rows are more streams than the processor's prefetcher follows.
  const bool reads_far = t.in_stride >= 512 && t.rows > kLanes;
  for (Index column = first; column < t.columns; column += kLanes) {
    const Index columns = t.columns - column;
    Index row = 0;
    if (columns >= kLanes) {
      for (; row + kLanes <= t.rows; row += kLanes) {
        for (Index i = row; reads_far && i < row + kLanes; ++i) {
          __builtin_prefetch(t.in + i * t.in_stride + column + 3 * kMostLanes);
        }
        transpose_part(t, row, column, kLanes, kLanes, Whole{}, Whole{}, formula);
      }
    }
    for (; row < t.rows; row += kLanes) {
      transpose_part(t, row, column, t.rows - row, columns, Partial(columns), Partial(t.rows - row), formula);
    }
  }
}

void transpose(const Transpose& t) {
  if (t.activation != nullptr) {
    with_common_activation(*t.activation, [&](auto formula) { transpose_from(t, 0, formula); });
    return;
  }
  Index first = 0;
  if (t.rows == 2 && t.out_stride == 2) first = interleave_rows<2>(t);
  if (t.rows == 4 && t.out_stride == 4) first = interleave_rows<4>(t);
  transpose_from(t, first, [](const Pack& x) { return x; });
}

}  // namespace
}  // namespace netc::kernels
