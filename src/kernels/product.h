#pragma once

// The one microkernel, behind linear layers, convolutions, Winograd's products and attention.

#include "kernels/activations.h"

namespace netc::kernels {
namespace {

// A tile's sums stay in registers, and so does a pointer to each of its rows and columns.
constexpr Index kPanelVectors = kManyRegisters ? 4 : 2;
constexpr Index kMostTileColumns = kLanes == 8 ? 4 : kPanelVectors;
constexpr Index tile_rows(Index columns) {
  if (columns == 1) return 8;
  if (kManyRegisters) return columns == 4 ? 6 : 8;
  if (kLanes == 8) return columns == 4 ? 2 : 12 / columns;
  return 4;  // Without FMA, the products need registers too.
}

/// What the columns hold, and how a term is added. The other kinds of product derive theirs from this.
struct FloatTerms {
  using Element = float;
  static constexpr bool kActivates = kManyRegisters;
  static constexpr bool kIsInnerProduct = false;
  static constexpr Index kMostColumns = kMostTileColumns;
  static constexpr Index most_rows(Index columns) { return tile_rows(columns); }
  NETC_INLINE static Vec read(const float* from) { return load(from); }
  NETC_INLINE static Vec add(Vec x, Vec y, Vec sum) { return multiply_add(x, y, sum); }
};

/// For each term. One is enough where a term takes only one line of weights.
constexpr Index kPrefetchLines = kPanelVectors * kLanes > kMostLanes ? 2 : 1;

NETC_INLINE void advance(Prefetch& prefetch) {
  __builtin_prefetch(prefetch.next, 0, 2);
  if constexpr (kPrefetchLines > 1) __builtin_prefetch(prefetch.next + prefetch.step / 2, 0, 2);
  prefetch.next += prefetch.step;
}

/// What the tiles of one panel have in common. A tile with a short sum spends much of its time getting ready, so this
/// is worked out once, and in a copy that the compiler knows no store can change. It is copied a field at a time: a
/// wide load of what the caller stored in pieces would wait for all the arithmetic that is in flight.
template <class Terms, int Columns>
struct Panel {
  const float* scalars;
  const typename Terms::Element* vectors;
  Index scalar_step, vector_step;
  Index column_offsets[Columns];  ///< From `vectors`.
  Index out_offsets[Columns];
  Partial parts[Columns];
  const Tap* taps;
  const Tap* taps_end;
  float* out;
  Product::Start start;
  Epilogue epilogue;

  NETC_INLINE Panel(const Product& p, const Line* columns)
      : scalars(p.scalars.data),
        vectors(reinterpret_cast<const typename Terms::Element*>(p.vectors.data) + columns[0].in),
        scalar_step(p.scalars.step),
        vector_step(p.vectors.step),
        taps(p.taps),
        taps_end(p.taps + p.tap_count),
        out(p.out),
        start(p.start),
        epilogue{p.epilogue.operand, p.epilogue.multiplies, p.epilogue.activation, p.epilogue.low, p.epilogue.high} {
    NETC_UNROLL for (int j = 0; j < Columns; ++j) {
      column_offsets[j] = columns[j].in - columns[0].in;
      out_offsets[j] = columns[j].out;
      parts[j] = Partial(columns[j].lanes);
    }
  }
};

/// A few rows of a panel, whose sums stay in registers. Without mask registers, a partial vector costs a branch at each
/// access, so there is a form for columns that are `AllWhole`.
template <class Terms, int Rows, int Columns, bool AllWhole>
struct Tile {
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;

  const Panel<Terms, Columns>& panel;
  const Line* rows;
  Vec sums[Rows][Columns];

  template <class Visit>
  NETC_INLINE void each_sum(Visit visit) {
    NETC_UNROLL for (int i = 0; i < Rows; ++i) {
      NETC_UNROLL for (int j = 0; j < Columns; ++j) visit(sums[i][j], i, j);
    }
  }

  /// Calls `visit(sum, its place in an array that is laid out as the output, part)`.
  template <class Pointer, class Visit>
  NETC_INLINE void each_output(Pointer base, Visit visit) {
    Pointer starts[Columns];
    NETC_UNROLL for (int j = 0; j < Columns; ++j) starts[j] = opaque(base + panel.out_offsets[j]);
    NETC_UNROLL for (int i = 0; i < Rows; ++i) {
      const Index offset = rows[i].out;
      NETC_UNROLL for (int j = 0; j < Columns; ++j) {
        if constexpr (AllWhole) {
          visit(sums[i][j], starts[j] + offset, Whole{});
        } else {
          visit(sums[i][j], starts[j] + offset, panel.parts[j]);
        }
      }
    }
  }

  NETC_INLINE void start(const float* bias) {
    if (panel.start == Product::ColumnBias) {
      each_sum([&](Vec& sum, int, int j) { sum = load(bias + j * kLanes); });
    } else if (panel.start == Product::RowBias) {
      each_sum([&](Vec& sum, int i, int) { sum = Vec(bias[i]); });
    } else {
      each_sum([](Vec& sum, int, int) { sum = Vec(0.F); });
    }
  }

  template <bool Prefetches>
  NETC_INLINE void add_terms(Tap tap, Prefetch& prefetch) {
    Index row_offsets[Rows];
    NETC_UNROLL for (int i = 0; i < Rows; ++i) row_offsets[i] = rows[i].in;
    const float* scalars = panel.scalars + tap.scalar;
    const auto* vectors = panel.vectors + tap.vector;
    do {
      if (Prefetches) advance(prefetch);
      Vec factors[Columns];
      NETC_UNROLL for (int j = 0; j < Columns; ++j) factors[j] = Terms::read(vectors + panel.column_offsets[j]);
      each_sum([&](Vec& sum, int i, int j) { sum = Terms::add(Vec(scalars[row_offsets[i]]), factors[j], sum); });
      scalars = opaque(scalars + panel.scalar_step);
      vectors = opaque(vectors + panel.vector_step);
    } while (--tap.depth != 0);
  }

  /// Applies `formula` and stores the results, a pack at a time, which frees registers for the next.
  template <class Formula>
  NETC_INLINE void store_activated(Formula formula) {
    NETC_UNROLL for (int first = 0; first < Rows * Columns; first += kPackVectors) {
      Pack pack = 0.F;
      const auto each_part = [&](auto visit) {
        NETC_UNROLL for (int k = 0; k < kPackVectors; ++k) {
          if (first + k < Rows * Columns) visit(pack.parts[k], (first + k) / Columns, (first + k) % Columns);
        }
      };
      each_part([&](Vec& part, int i, int j) { part = sums[i][j]; });
      pack = formula(pack);
      each_part(
          [&](Vec& part, int i, int j) { panel.parts[j].store(panel.out + rows[i].out + panel.out_offsets[j], part); });
    }
  }
};

/// `count` tiles, one below the other. If it `Prefetches`, it stops when there is nothing left to fetch. Returns how
/// many it did.
template <class Terms, int Rows, int Columns, bool AllWhole, bool Prefetches, class Formula>
[[gnu::flatten, gnu::noinline]] Index product_tiles(const Product& p, Index row, Index count, Index column,
                                                    const float*& next_fetch, Formula formula) {
  const Panel<Terms, Columns> panel(p, p.vectors.lines + column);
  Tile<Terms, Rows, Columns, AllWhole> tile{panel, p.scalars.lines + row};
  const Line* const end = tile.rows + count * Rows;
  const Index bias_step = p.start == Product::RowBias ? Rows : 0;
  const float* bias = p.bias + (bias_step > 0 ? row : column * kLanes);
  Prefetch prefetch{next_fetch, p.prefetch.end, p.prefetch.step};
  do {
    const auto each = [&](auto base, auto visit) { tile.each_output(base, visit); };
    tile.start(bias);
    if constexpr (Terms::kIsInnerProduct) {
      Terms::template add_slice<Prefetches>(tile, prefetch);
    } else {
      for (const Tap* tap = panel.taps; tap != panel.taps_end; ++tap) {
        tile.template add_terms<Prefetches>(*tap, prefetch);
      }
    }
    if (panel.start == Product::Output) {
      each(panel.out, [](Vec& sum, const float* at, auto part) { sum += part.load(at); });
    }
    if constexpr (Terms::kIsInnerProduct) Terms::correct(tile, *p.correction, bias, column * kLanes);
    apply_epilogue(panel.epilogue, panel.out, each);
    if constexpr (std::is_null_pointer_v<Formula>) {
      store_sums(panel.out, each);
    } else {
      tile.store_activated(formula);
    }
    tile.rows = opaque(tile.rows + Rows);
    bias += bias_step;
  } while (tile.rows != end && (!Prefetches || prefetch.next < prefetch.end));
  next_fetch = prefetch.next;
  return Prefetches ? count - (end - tile.rows) / Rows : count;
}

template <class Terms, int Rows, int Columns, bool AllWhole = false, class Formula>
NETC_INLINE void tiles_of_shape(const Product& p, Index row, Index count, Index column, const float*& next_fetch,
                                Formula formula) {
  if constexpr (!AllWhole && !kHasMasks && Rows + 1 >= Terms::most_rows(Columns)) {  // Shorter tiles are rare.
    bool all_whole = true;
    NETC_UNROLL for (int j = 0; j < Columns; ++j) all_whole &= p.vectors.lines[column + j].lanes >= kLanes;
    if (all_whole) return tiles_of_shape<Terms, Rows, Columns, true>(p, row, count, column, next_fetch, formula);
  }
  Index done = 0;
  if (next_fetch < p.prefetch.end) {
    done = product_tiles<Terms, Rows, Columns, AllWhole, true>(p, row, count, column, next_fetch, formula);
  }
  if (done < count) {
    product_tiles<Terms, Rows, Columns, AllWhole, false>(p, row + done * Rows, count - done, column, next_fetch,
                                                         formula);
  }
}

template <class Terms, int Columns, int Rows = Terms::most_rows(Columns)>
NETC_INLINE void tiles_of_height(Index height, const Product& p, Index row, Index count, Index column,
                                 const float*& next_fetch) {
  if (height == Rows) {
    const auto with = [&](auto formula) {
      tiles_of_shape<Terms, Rows, Columns>(p, row, count, column, next_fetch, formula);
    };
    if (p.activation == nullptr) return with(nullptr);
    if constexpr (Columns > 1 || !Terms::kActivates) {
      __builtin_unreachable();
    } else if constexpr (Rows + 1 >= tile_rows(Columns)) {
      with_common_activation(*p.activation, with);
    } else {  // Short tiles are not worth their own copies of the formulas.
      with([&](const Pack& x) {
        float values[kPackFloats];
        store_pack(values, x);
        activate_packs(*p.activation, values, values, 1);
        return load_pack(values);
      });
    }
    return;
  }
  if constexpr (Rows > 1) tiles_of_height<Terms, Columns, Rows - 1>(height, p, row, count, column, next_fetch);
}

/// Every row, for `width` columns. Tiles differ in height by one at most, since a short one would wait on its sums.
template <class Terms, int Columns>
NETC_INLINE void product_panel(Index width, const Product& p, Index column, const float*& next_fetch) {
  if constexpr (Columns > 1) {
    if (width < Columns) return product_panel<Terms, Columns - 1>(width, p, column, next_fetch);
  }
  const Index tiles = ceil_div(p.scalars.count, Terms::most_rows(Columns));
  Index height = Terms::most_rows(Columns);
  while ((height - 1) * tiles >= p.scalars.count) --height;
  const Index tall = p.scalars.count - (height - 1) * tiles;
  tiles_of_height<Terms, Columns>(height, p, 0, tall, column, next_fetch);
  if (tall < tiles) tiles_of_height<Terms, Columns>(height - 1, p, tall * height, tiles - tall, column, next_fetch);
}

template <class Terms>
const float* product_of(const Product& p) {
  const float* next_fetch = p.prefetch.next;
  for (Index column = 0; column < p.vectors.count; column += p.panel_width) {
    product_panel<Terms, Terms::kMostColumns>(lesser(p.vectors.count - column, p.panel_width), p, column, next_fetch);
  }
  return next_fetch;
}

}  // namespace
}  // namespace netc::kernels
