// Winograd's inner product of 1968: x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1. The last two products, the
// "excess", are summed once for each row and once for each column. That trades a multiplication for two additions,
// which some processors do on units of their own. To keep all the units busy, terms go in groups: one pair in this way,
// and one or two terms directly.
//
// The sum x + w loses the smaller one's digits. So both sides are first balanced, by powers of two, to a size near 1,
// and the result is scaled back.
//
// THE ERROR BOUND. Let u be the unit roundoff, K the depth, and S the sum of |x w| over an output's terms. Beyond the
// errors of a direct sum, each partial sum holds the excess so far, and is rounded in proportion to it. Inputs are
// given random signs, so the excess is a random walk, which spreads to Q = sqrt(sum (x0 x1)^2) + sqrt(sum (w0 w1)^2).
// Its 3K/4 or fewer roundings each have a root mean square of 0.43 u Q at most, and ten times their total is passed
// once in ten million. With the rounding of x + w and of the excess itself, that gives
//
//     error <= 4 u sqrt(K) Q.
//
// S is not computed, but is at least theta |x|_1 - D |x|_2, where D is the column's deficit: see accuracy.h. So a row
// keeps the promise with every column for which
//
//     D + c Q_w / |x|_2  <=  (theta |x|_1 - c Q_x) / |x|_2,     where c = 4 u sqrt(K) / promise.
//
// The left side, at its largest in a panel, is the panel's deficit. The right side is the row's tolerance. A row that
// does not tolerate a panel is summed directly there, and that depends on no other row.

#include "kernels/accuracy.h"
#include "kernels/entry_points.h"
#include "kernels/product.h"

namespace netc::kernels::NETC_ISA {
namespace {

/// The bound on S is best for theta = 1.7 (mean |x| / rms x)^2, so this suits the sparsest rows that can pass at all.
constexpr float kTheta = 0.125F;
/// With 16 registers, tiles are so small that a group of three would wait for its loads.
constexpr Index kGroupTerms = kManyRegisters ? 3 : 4;
/// Such tiles also read their rows faster than the cache can fetch several streams. So the balanced rows of a tile are
/// interleaved, a vector at a time, and the loop takes a vector's worth of terms in each pass.
constexpr Index kInterleavedRows = kManyRegisters ? 1 : 4;
constexpr Index kPassTerms = kManyRegisters ? kGroupTerms : kLanes;
constexpr float kRootOfTwo = 1.41421356F;

/// The c above.
NETC_INLINE Vec error_per_spread(Index depth) {
  return square_root(Vec(static_cast<float>(depth))) * Vec(4 * kUnitRoundoff / kPromisedError);
}

/// Sizes for which fourth powers neither overflow nor underflow. Rows and columns of other sizes are summed directly.
constexpr float kLargestSize = 1e8F;
NETC_INLINE Vec::batch_bool_type is_moderate(Vec size) {
  return (size > Vec(1 / kLargestSize)) & (size < Vec(kLargestSize));
}

/// The power of two that leaves a moderate size between 1 / sqrt(2) and sqrt(2). For any other size, 1.
NETC_INLINE Vec scale_for(Vec size) {
  const Vec exponent_bits(kInfinity);
  return xsimd::select(is_moderate(size), (size * Vec(kRootOfTwo)) & exponent_bits, Vec(1.F));
}

[[gnu::flatten]] float balance_panel(const InnerProduct::Panel& panel) {
  const auto [weights, depth, width, factors, excess, scales] = panel;
  const Vec terms(static_cast<float>(depth));
  Vec worst(0.F);
  for (Index column = 0; column < width; column += kLanes) {
    float* const top = weights + column;
    Vec magnitude(0.F);
    for (Index k = 0; k < depth; ++k) magnitude += xsimd::abs(load(top + k * width) * Vec(factors[k]));
    const Vec size = magnitude / terms;
    const Vec scale = scale_for(size);
    const Vec inverse = Vec(1.F) / scale;

    Vec shortfalls(0.F);
    Vec products(0.F);
    Vec spread(0.F);
    Vec previous(0.F);
    for (Index k = 0; k < depth; ++k) {
      const Vec weight = load(top + k * width) * Vec(factors[k]) * inverse;
      store(top + k * width, weight);
      const Vec shortfall = at_least(Vec(kTheta) - xsimd::abs(weight), Vec(0.F));
      shortfalls = multiply_add(shortfall, shortfall, shortfalls);
      if (k % kGroupTerms == 1 && k < depth - depth % kPassTerms) {
        const Vec product = previous * weight;
        products += product;
        spread = multiply_add(product, product, spread);
      }
      previous = weight;
    }
    store(excess + column, products);

    // A column of zeros gets a scale of zero, which makes its sums exact whatever was added on the way.
    const auto is_zero = magnitude == Vec(0.F);
    store(scales + column, xsimd::select(is_zero, Vec(0.F), scale));
    const Vec least_row_norm = square_root(terms) / Vec(kRootOfTwo);
    const Vec deficit = square_root(shortfalls) + error_per_spread(depth) * square_root(spread) / least_row_norm;
    worst =
        at_least(worst, xsimd::select(is_zero, Vec(0.F), xsimd::select(is_moderate(size), deficit, Vec(kInfinity))));
  }
  return first_lane(across_lanes(worst, [](Vec a, Vec b) { return at_least(a, b); }));
}

/// A vector of rows at a time, so that they share the work between the two passes.
[[gnu::flatten]] void balance_rows(const InnerProduct::Rows& rows) {
  const Index depth = rows.depth;
  const float* const factors = rows.factors;
  const float* const partners = rows.partners;
  const Index last = (depth - 1) / kLanes * kLanes;
  const Partial tail(depth - last);
  const Partial shifted_tail(depth - last - 1);
  for (Index first = 0; first < rows.count; first += kLanes) {
    const Index count = lesser(rows.count - first, kLanes);
    Vec magnitudes[kLanes];
    Vec squares[kLanes];
    Vec products[kLanes];
    Vec spreads[kLanes];
    for (Index i = 0; i < kLanes; ++i) {
      Vec magnitude(0.F);
      Vec square(0.F);
      Vec excess(0.F);
      Vec spread(0.F);
      if (i < count) {
        const float* const row = rows.in + (first + i) * depth;
        const auto add = [&](Index k, auto part, auto shifted_part) {
          const Vec x = part.load(row + k) * load(factors + k);
          const Vec product = x * (shifted_part.load(row + k + 1) * load(partners + k));
          magnitude += xsimd::abs(x);
          square = multiply_add(x, x, square);
          excess += product;
          spread = multiply_add(product, product, spread);
        };
        for (Index k = 0; k < last; k += kLanes) add(k, Whole{}, Whole{});
        add(last, tail, shifted_tail);
      }
      magnitudes[i] = magnitude;
      squares[i] = square;
      products[i] = excess;
      spreads[i] = spread;
    }

    const Vec norm = square_root(sum_each(squares));
    const Vec size = norm / square_root(Vec(static_cast<float>(depth)));
    // A huge row is scaled down only so far that balanced weights cannot make it overflow. Its small values still
    // count.
    const Vec scale = xsimd::select(size < Vec(kLargestSize), scale_for(size), Vec(0x1p40F));
    const Vec inverse = Vec(1.F) / scale;
    const Vec spread = square_root(sum_each(spreads)) * inverse;
    const Vec tolerance = (Vec(kTheta) * sum_each(magnitudes) - error_per_spread(depth) * spread) / norm;
    float inverses[kLanes];
    float facts[Correction::kRowFacts][kLanes];
    store(inverses, inverse);
    store(facts[Correction::kExcess], sum_each(products) * inverse * inverse);
    store(facts[Correction::kScale], scale);
    store(facts[Correction::kTolerance], xsimd::select(is_moderate(size), tolerance, Vec(-1.F)));

    for (Index i = 0; i < count; ++i) {
      const float* const in = rows.in + (first + i) * depth;
      float* const out = rows.out + rows.out_offsets[first + i];
      const Vec by(inverses[i]);
      for (Index k = 0; k < last; k += kLanes) {
        store(out + k * kInterleavedRows, load(in + k) * (load(factors + k) * by));
      }
      store(out + last * kInterleavedRows, tail.load(in + last) * (load(factors + last) * by));
      NETC_UNROLL for (int fact = 0; fact < Correction::kRowFacts; ++fact) {
        out[rows.facts_offset + fact] = facts[fact][i];
      }
    }
  }
}

/// sum += x * y, in the sum's own register. The compiler would move sums about, and the loop has no slots to spare.
NETC_INLINE void accumulate(Vec& sum, Vec x, Vec y) {
  Vec::register_type total = sum;
  asm("vfmadd231ps %2, %1, %0" : "+v"(total) : "v"(x.data), "v"(y.data));
  sum = total;
}

/// With IsDirect, the fallback: the same layout, with no pairs.
template <bool IsDirect>
struct GroupedTerms : FloatTerms {
  static constexpr bool kActivates = false;
  static constexpr bool kIsInnerProduct = true;
  static constexpr Index kMostColumns = kManyRegisters ? 3 : 2;
  static constexpr Index kTileRows = kManyRegisters ? 6 : 4;
  static constexpr Index most_rows(Index columns) { return columns == kMostColumns || !kManyRegisters ? kTileRows : 8; }

  /// The terms from `first` on.
  template <int Rows, int Columns>
  NETC_INLINE static void add_group(Vec (&sums)[Rows][Columns], const float* (&rows)[Rows], const float* vectors,
                                    Index step, int first) {
    Vec w[kGroupTerms][Columns];
    const auto load_weights = [&](int k) {
      NETC_UNROLL for (int j = 0; j < Columns; ++j) w[k][j] = load(vectors + (first + k) * step + j * kLanes);
    };
    const auto add_pair = [&](int i) {
      const Vec x[] = {Vec(rows[i][first]), Vec(rows[i][first + 1])};
      NETC_UNROLL for (int j = 0; j < Columns; ++j) accumulate(sums[i][j], x[0] + w[1][j], x[1] + w[0][j]);
    };
    const auto add_directly = [&](int i, int k) {
      const Vec x(rows[i][first + k]);
      NETC_UNROLL for (int j = 0; j < Columns; ++j) accumulate(sums[i][j], x, w[k][j]);
    };
    if constexpr (!IsDirect) {
      load_weights(0);
      load_weights(1);
    }
    if constexpr (kManyRegisters && !IsDirect) {
      load_weights(2);
      NETC_UNROLL for (int i = 0; i < Rows; ++i) {
        add_directly(i, 2);
        add_pair(i);
      }
    } else {  // Sixteen registers hold only two rows of weights at a time.
      NETC_UNROLL for (int i = 0; i < Rows && !IsDirect; ++i) add_pair(i);
      NETC_UNROLL for (int k = IsDirect ? 0 : 2; k < kGroupTerms; ++k) {
        load_weights(k);
        NETC_UNROLL for (int i = 0; i < Rows; ++i) add_directly(i, k);
      }
    }
  }

  /// The product's one tap.
  template <bool Prefetches, class AnyTile>
  NETC_INLINE static void add_slice(AnyTile& tile, Prefetch& prefetch) {
    const auto& panel = tile.panel;
    const Tap slice = *panel.taps;
    const Index rest = static_cast<std::uint64_t>(slice.depth) % kPassTerms;
    const Index terms = slice.depth - rest;
    // A constant, where it can be, spares the loop its additions.
    const Index step = AnyTile::kColumns == kMostColumns ? kMostColumns * kLanes : panel.vector_step;
    const float* rows[AnyTile::kRows];
    NETC_UNROLL for (int i = 0; i < AnyTile::kRows; ++i) rows[i] = panel.scalars + slice.scalar + tile.rows[i].in;
    const float* vectors = panel.vectors + slice.vector;
    for (const float* const end = vectors + terms * step; vectors != end;
         vectors = opaque(vectors + kPassTerms * step)) {
      if (Prefetches) advance(prefetch);
      NETC_UNROLL for (int first = 0; first < kPassTerms; first += kGroupTerms) {
        add_group(tile.sums, rows, vectors, step, first);
      }
      NETC_UNROLL for (const float*& row : rows) row = opaque(row + kPassTerms * kInterleavedRows);
    }
    for (Index k = 0; k < rest; ++k, vectors += step) {
      tile.each_sum([&](Vec& sum, int i, int j) { accumulate(sum, Vec(rows[i][k]), load(vectors + j * kLanes)); });
    }
  }

  /// Takes off the excess, scales back and adds the bias. `first` is the tile's first output, within the product.
  template <class AnyTile>
  NETC_INLINE static void correct(AnyTile& tile, const Correction& correction, const float* bias, Index first) {
    if (!correction.is_last_slice) return;
    const float* const facts = tile.panel.scalars + correction.facts_offset;
    if constexpr (!IsDirect) {
      tile.each_sum([&](Vec& sum, int i, int j) {
        sum -= Vec(facts[tile.rows[i].in + Correction::kExcess]) + load(correction.column_excess + first + j * kLanes);
      });
    }
    tile.each_sum([&](Vec& sum, int i, int j) {
      const Vec scale =
          Vec(facts[tile.rows[i].in + Correction::kScale]) * load(correction.column_scales + first + j * kLanes);
      sum = multiply_add(sum, scale, load(bias + j * kLanes));
    });
  }
};

}  // namespace

extern constinit const InnerProduct kInnerProduct{.group_terms = kGroupTerms,
                                                  .pass_terms = kPassTerms,
                                                  .interleaved_rows = kInterleavedRows,
                                                  .panel_vectors = GroupedTerms<false>::kMostColumns,
                                                  .tile_rows = GroupedTerms<false>::kTileRows,
                                                  .balance_panel = balance_panel,
                                                  .balance_rows = balance_rows,
                                                  .product = product_of<GroupedTerms<false>>,
                                                  .direct_product = product_of<GroupedTerms<true>>};

}  // namespace netc::kernels::NETC_ISA
