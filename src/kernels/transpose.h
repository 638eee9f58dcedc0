#pragma once

#include "kernels/simd.h"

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

template <class Reader, class Writer>
NETC_INLINE void transpose_square(const Transpose& t, Index row, Index column, Index rows, Index columns, Reader reader,
                                  Writer writer) {
  const float* in = t.in + row * t.in_stride + column;
  float* out = t.out + column * t.out_stride + row;
  Vec square[kLanes];
  NETC_UNROLL for (int i = 0; i < kLanes; ++i, in += t.in_stride) square[i] = i < rows ? reader.load(in) : Vec(0.F);
  interleave(square);
  NETC_UNROLL for (int i = 0; i < kLanes; ++i, out += t.out_stride) {
    if (i < columns) writer.store(out, square[i]);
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

[[gnu::flatten]] void transpose(const Transpose& arguments) {
  const Transpose t = arguments;
  Index first = 0;
  if (t.rows == 2 && t.out_stride == 2) first = interleave_rows<2>(t);
  if (t.rows == 4 && t.out_stride == 4) first = interleave_rows<4>(t);
  for (Index column = first; column < t.columns; column += kLanes) {
    const Index columns = t.columns - column;
    for (Index row = 0; row < t.rows; row += kLanes) {
      const Index rows = t.rows - row;
      if (rows >= kLanes && columns >= kLanes) {
        transpose_square(t, row, column, kLanes, kLanes, Whole{}, Whole{});
      } else {
        transpose_square(t, row, column, rows, columns, Part(columns), Part(rows));
      }
    }
  }
}

}  // namespace
}  // namespace netc::kernels
