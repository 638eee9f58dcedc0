#pragma once

// The one microkernel, behind linear layers, convolutions, Winograd's products and attention.

#include "kernels/activations.h"

namespace netc::kernels {
namespace {

// A tile's sums stay in registers, and so does a pointer to each of its rows and columns.
constexpr Index kPanelVectors = kManyRegisters ? 4 : 2;
constexpr Index tile_rows(Index columns) {
  if (columns == 1) return 8;
  if (kManyRegisters) return columns == 4 ? 6 : 8;
  return kLanes == 8 ? 6 : 4;  // Without FMA, the products need registers too.
}

/// What the columns hold, and how a term is added. The other kinds of product derive theirs from this.
struct FloatTerms {
  using Element = float;
  static constexpr bool kActivates = kManyRegisters;
  static constexpr bool kIsInnerProduct = false;
  static constexpr Index kMostColumns = kPanelVectors;
  static constexpr Index most_rows(Index columns) { return tile_rows(columns); }
  NETC_INLINE static Vec read(const float* from) { return load(from); }
  NETC_INLINE static Vec add(Vec x, Vec y, Vec sum) { return multiply_add(x, y, sum); }
};

NETC_INLINE void advance(Prefetch& prefetch) {
  __builtin_prefetch(prefetch.next, 0, 2);
  __builtin_prefetch(prefetch.next + prefetch.step / 2, 0, 2);
  prefetch.next += prefetch.step;
}

/// The rows and columns of one tile.
template <int Rows, int Columns>
struct Tile {
  const Line* rows;
  const Line* columns;
  Partial parts[Columns];
  Vec sums[Rows][Columns];

  template <class Visit>
  NETC_INLINE void each_sum(Visit visit) {
    NETC_UNROLL for (int i = 0; i < Rows; ++i) {
      NETC_UNROLL for (int j = 0; j < Columns; ++j) visit(sums[i][j], i, j);
    }
  }

  /// Calls `visit(sum, its place in an array that is laid out as the output, part)`.
  template <bool AllWhole, class Pointer, class Visit>
  NETC_INLINE void each_output(Pointer base, Visit visit) {
    Pointer starts[Columns];
    NETC_UNROLL for (int j = 0; j < Columns; ++j) starts[j] = opaque(base + columns[j].out);
    NETC_UNROLL for (int i = 0; i < Rows; ++i) {
      const Index offset = rows[i].out;
      NETC_UNROLL for (int j = 0; j < Columns; ++j) {
        if constexpr (AllWhole) {
          visit(sums[i][j], starts[j] + offset, Whole{});
        } else {
          visit(sums[i][j], starts[j] + offset, parts[j]);
        }
      }
    }
  }

  NETC_INLINE void start(const Product& p, const float* bias) {
    if (p.start == Product::ColumnBias) {
      each_sum([&](Vec& sum, int, int j) { sum = load(bias + j * kLanes); });
    } else if (p.start == Product::RowBias) {
      each_sum([&](Vec& sum, int i, int) { sum = Vec(bias[i]); });
    } else {
      each_sum([](Vec& sum, int, int) { sum = Vec(0.F); });
    }
  }

  template <class Terms, bool AllWhole, class Formula>
  NETC_INLINE void finish(const Product& p, Index column, Formula formula) {
    const auto each = [&](auto base, auto visit) { each_output<AllWhole>(base, visit); };
    if (p.start == Product::Output) each(p.out, [](Vec& sum, const float* at, auto part) { sum += part.load(at); });
    if constexpr (Terms::kIsInnerProduct) Terms::correct(*this, p, column * kLanes);
    apply_epilogue(p.epilogue, p.out, each);
    if constexpr (std::is_null_pointer_v<Formula>) {
      store_sums(p.out, each);
    } else {
      store_activated(p.out, formula);
    }
  }

  /// Applies `formula` and stores the results, a pack at a time, which frees registers for the next.
  template <class Formula>
  NETC_INLINE void store_activated(float* out, Formula formula) {
    NETC_UNROLL for (int first = 0; first < Rows * Columns; first += kPackVectors) {
      Pack pack = 0.F;
      const auto each_part = [&](auto visit) {
        NETC_UNROLL for (int k = 0; k < kPackVectors; ++k) {
          if (first + k < Rows * Columns) visit(pack.parts[k], (first + k) / Columns, (first + k) % Columns);
        }
      };
      each_part([&](Vec& part, int i, int j) { part = sums[i][j]; });
      pack = formula(pack);
      each_part([&](Vec& part, int i, int j) { parts[j].store(out + rows[i].out + columns[j].out, part); });
    }
  }

  template <class Terms, bool Prefetches>
  NETC_INLINE void add_taps(const Product& p, Prefetch& prefetch) {
    Index row_offsets[Rows];
    Index column_offsets[Columns];
    NETC_UNROLL for (int i = 0; i < Rows; ++i) row_offsets[i] = rows[i].in;
    NETC_UNROLL for (int j = 0; j < Columns; ++j) column_offsets[j] = columns[j].in - columns[0].in;
    for (const Tap* tap = p.taps; tap != p.taps + p.tap_count; ++tap) {
      const float* scalars = p.scalars.data + tap->scalar;
      const auto* vectors =
          reinterpret_cast<const typename Terms::Element*>(p.vectors.data) + tap->vector + columns[0].in;
      Index remaining = tap->depth;
      if constexpr (Terms::kIsInnerProduct) {
        const Index done = Terms::template add_triples<Prefetches>(*this, p, *tap, prefetch);
        if ((remaining -= done) == 0) continue;
        scalars += done;
        vectors += done * p.vectors.step;
      }
      do {
        if (Prefetches) advance(prefetch);
        Vec factors[Columns];
        NETC_UNROLL for (int j = 0; j < Columns; ++j) factors[j] = Terms::read(vectors + column_offsets[j]);
        each_sum([&](Vec& sum, int i, int j) { sum = Terms::add(Vec(scalars[row_offsets[i]]), factors[j], sum); });
        scalars = opaque(scalars + p.scalars.step);
        vectors = opaque(vectors + p.vectors.step);
      } while (--remaining != 0);
    }
  }
};

/// `count` tiles, one below the other.
template <class Terms, int Rows, int Columns, class Formula>
[[gnu::flatten, gnu::noinline]] void product_tiles(const Product& p, Index row, Index count, Index column,
                                                   Prefetch& prefetch, Formula formula) {
  Tile<Rows, Columns> tile{p.scalars.lines + row, p.vectors.lines + column};
  NETC_UNROLL for (int j = 0; j < Columns; ++j) tile.parts[j] = Partial(tile.columns[j].lanes);
  // Without mask registers, a partial vector costs a branch at each access, which whole columns are spared.
  bool all_whole = !kHasMasks;
  NETC_UNROLL for (int j = 0; j < Columns; ++j) all_whole &= tile.columns[j].lanes >= kLanes;
  const Index bias_step = p.start == Product::RowBias ? Rows : 0;
  for (Index bias = bias_step > 0 ? row : column * kLanes; count > 0; --count, bias += bias_step) {
    tile.start(p, p.bias + bias);
    if (prefetch.next < prefetch.end) {
      Prefetch running = prefetch;
      tile.template add_taps<Terms, true>(p, running);
      prefetch.next = running.next;
    } else {
      tile.template add_taps<Terms, false>(p, prefetch);
    }
    if (all_whole) {
      tile.template finish<Terms, true>(p, column, formula);
    } else {
      tile.template finish<Terms, false>(p, column, formula);
    }
    tile.rows = opaque(tile.rows + Rows);
  }
}

template <class Terms, int Columns, int Rows = Terms::most_rows(Columns)>
NETC_INLINE void tiles_of_height(Index height, const Product& p, Index row, Index count, Index column, Prefetch& next) {
  if (height == Rows) {
    const auto run = [&](auto formula) { product_tiles<Terms, Rows, Columns>(p, row, count, column, next, formula); };
    if (p.activation == nullptr) return run(nullptr);
    if constexpr (Columns > 1 || !Terms::kActivates) {
      __builtin_unreachable();
    } else if constexpr (Rows + 1 >= tile_rows(Columns)) {
      with_common_activation(*p.activation, run);
    } else {  // Short tiles are rare, and not worth their own copies of the formulas.
      run([&](const Pack& x) {
        float values[kPackFloats];
        store_pack(values, x);
        activate_packs(*p.activation, values, values, 1);
        return load_pack(values);
      });
    }
    return;
  }
  if constexpr (Rows > 1) tiles_of_height<Terms, Columns, Rows - 1>(height, p, row, count, column, next);
}

/// Every row, for `width` columns. Tiles differ in height by one at most, since a short one would wait on its sums.
template <class Terms, int Columns>
NETC_INLINE void product_panel(Index width, const Product& p, Index column, Prefetch& prefetch) {
  if constexpr (Columns > 1) {
    if (width < Columns) return product_panel<Terms, Columns - 1>(width, p, column, prefetch);
  }
  const Index tiles = ceil_div(p.scalars.count, Terms::most_rows(Columns));
  Index height = Terms::most_rows(Columns);
  while ((height - 1) * tiles >= p.scalars.count) --height;
  const Index tall = p.scalars.count - (height - 1) * tiles;
  tiles_of_height<Terms, Columns>(height, p, 0, tall, column, prefetch);
  if (tall < tiles) tiles_of_height<Terms, Columns>(height - 1, p, tall * height, tiles - tall, column, prefetch);
}

template <class Terms>
const float* product_of(const Product& p) {
  Prefetch prefetch = p.prefetch;
  for (Index column = 0; column < p.vectors.count; column += p.panel_width) {
    product_panel<Terms, Terms::kMostColumns>(lesser(p.vectors.count - column, p.panel_width), p, column, prefetch);
  }
  return prefetch.next;
}

}  // namespace
}  // namespace netc::kernels
