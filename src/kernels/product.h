#pragma once

// The one microkernel, behind linear layers, convolutions, Winograd's products and attention.

#include "kernels/epilogue.h"

namespace netc::kernels {
namespace {

// A tile's sums stay in registers, and so does a pointer to each of its rows and columns.
constexpr Index kPanelVectors = kManyRegisters ? 4 : 2;
constexpr Index tile_rows(Index columns) {
  if (columns == 1) return 8;
  if (kManyRegisters) return columns == 4 ? 6 : 8;
  return kLanes == 8 ? 6 : 4;  // Without FMA, the products need registers too.
}

constexpr Index kCacheLineFloats = 16;

/// The part of Product::upcoming that is still to be fetched: a line for each term that a tile adds.
struct Prefetch {
  const float* next;
  const float* end;
};

template <int Rows, int Columns>
NETC_INLINE void start_sums(const Product& p, Index row, Index column, const Part (&parts)[Columns],
                            Vec (&sums)[Rows][Columns]) {
  const auto start_with = [&](auto value) {
    NETC_UNROLL for (int i = 0; i < Rows; ++i) {
      NETC_UNROLL for (int j = 0; j < Columns; ++j) sums[i][j] = value(i, j);
    }
  };
  if (p.start == Product::Zero) {
    start_with([](int, int) { return Vec(0.F); });
  } else if (p.start == Product::ColumnBias) {
    start_with([&](int, int j) { return load(p.bias + (column + j) * kLanes); });
  } else if (p.start == Product::RowBias) {
    start_with([&](int i, int) { return Vec(p.bias[row + i]); });
  } else {
    start_with([&](int i, int j) { return parts[j].load(p.out + p.rows[row + i].out + p.columns[column + j].out); });
  }
}

template <int Rows, int Columns, bool Lanewise>
NETC_INLINE void add_taps(const Product& p, Index row, Index column, Prefetch& prefetch, Vec (&sums)[Rows][Columns]) {
  const float* scalars[Rows];
  const float* vectors[Columns];
  NETC_UNROLL for (int i = 0; i < Rows; ++i) scalars[i] = p.scalars + p.rows[row + i].in;
  NETC_UNROLL for (int j = 0; j < Columns; ++j) vectors[j] = p.vectors + p.columns[column + j].in;
  const Index scalar_step = p.scalar_step;
  const Index vector_step = p.vector_step;

  for (const Tap* tap = p.taps; tap != p.taps + p.tap_count; ++tap) {
    Index s = tap->scalar + (Lanewise ? p.columns[column].in : 0);
    Index v = tap->vector;
    const auto add_term = [&] {
      Vec factors[Columns];
      NETC_UNROLL for (int j = 0; j < Columns; ++j) factors[j] = load(vectors[j] + v);
      NETC_UNROLL for (int i = 0; i < Rows; ++i) {
        NETC_UNROLL for (int j = 0; j < Columns; ++j) {
          const Vec factor = Lanewise ? load(scalars[i] + s + j * kLanes) : Vec(scalars[i][s]);
          sums[i][j] = multiply_add(factor, factors[j], sums[i][j]);
        }
      }
      s += scalar_step;
      v += vector_step;
      asm("" : "+r"(s), "+r"(v));  // Or the compiler steps every pointer instead of these two.
    };
    Index remaining = tap->depth;
    if (!Lanewise && prefetch.next < prefetch.end) {
      do {
        __builtin_prefetch(prefetch.next, 0, 2);
        prefetch.next += kCacheLineFloats;
        add_term();
      } while (--remaining != 0);
    } else {
      do {
        add_term();
      } while (--remaining != 0);
    }
  }
}

/// `count` tiles, one below the other.
template <int Rows, int Columns, bool Lanewise>
[[gnu::flatten]] void product_tiles(const Product& p, Index row, Index count, Index column, Prefetch& shared) {
  Part parts[Columns];
  NETC_UNROLL for (int j = 0; j < Columns; ++j) parts[j] = Part(p.columns[column + j].lanes);
  Prefetch prefetch = shared;
  for (const Index end = row + count * Rows; row != end; row += Rows) {
    Vec sums[Rows][Columns];
    start_sums(p, row, column, parts, sums);
    add_taps<Rows, Columns, Lanewise>(p, row, column, prefetch, sums);

    Index column_offsets[Columns];
    NETC_UNROLL for (int j = 0; j < Columns; ++j) column_offsets[j] = p.columns[column + j].out;
    const Line* const rows = p.rows + row;
    finish(p.epilogue, p.out, [&](auto visit) {
      NETC_UNROLL for (int i = 0; i < Rows; ++i) {
        const Index row_offset = rows[i].out;
        NETC_UNROLL for (int j = 0; j < Columns; ++j) visit(sums[i][j], row_offset + column_offsets[j], parts[j]);
      }
    });
  }
  shared = prefetch;
}

template <int Columns, bool Lanewise, int Rows = tile_rows(Columns)>
NETC_INLINE void tiles_of_height(Index height, const Product& p, Index row, Index count, Index column, Prefetch& next) {
  if (height == Rows) return product_tiles<Rows, Columns, Lanewise>(p, row, count, column, next);
  if constexpr (Rows > 1) tiles_of_height<Columns, Lanewise, Rows - 1>(height, p, row, count, column, next);
}

/// Every row, for `width` columns. Tiles differ in height by one at most, since a short one would wait on its sums.
template <bool Lanewise, int Columns>
NETC_INLINE void product_panel(Index width, const Product& p, Index column, Prefetch& prefetch) {
  if constexpr (Columns > 1) {
    if (width < Columns) return product_panel<Lanewise, Columns - 1>(width, p, column, prefetch);
  }
  const Index tiles = ceil_div(p.row_count, tile_rows(Columns));
  Index height = tile_rows(Columns);
  while ((height - 1) * tiles >= p.row_count) --height;
  const Index tall = p.row_count - (height - 1) * tiles;
  tiles_of_height<Columns, Lanewise>(height, p, 0, tall, column, prefetch);
  if (tall < tiles) tiles_of_height<Columns, Lanewise>(height - 1, p, tall * height, tiles - tall, column, prefetch);
}

const float* product(const Product& p) {
  Prefetch prefetch{p.upcoming, p.upcoming + p.upcoming_count};
  for (Index column = 0; column < p.column_count; column += p.panel_width) {
    product_panel<false, kPanelVectors>(lesser(p.column_count - column, p.panel_width), p, column, prefetch);
  }
  return prefetch.next;
}

const float* lanewise_product(const Product& p) {
  constexpr Index kWidest = kPanelVectors / 2;
  Prefetch none{};
  for (Index column = 0; column < p.column_count; column += kWidest) {
    product_panel<true, kWidest>(lesser(p.column_count - column, kWidest), p, column, none);
  }
  return p.upcoming;
}

}  // namespace
}  // namespace netc::kernels
