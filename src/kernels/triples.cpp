// Winograd's inner product of 1968: x1 w1 + x2 w2 = (x1 + w2)(x2 + w1) - x1 x2 - w1 w2. The last two products, the
// "excess", are summed once for each row and once for each column. That trades a multiplication for two additions,
// which some processors do on units of their own. With every third term taken plainly, all the units are busy.
//
// The sum x + w loses the smaller one's digits. So both sides are first balanced, by powers of two, to a root mean
// square near 1, and the result is scaled back.

#include "kernels/product.h"

namespace netc::kernels::avx512 {
namespace {

/// The nearest power of two to the square root of each lane, which must be a normal float.
NETC_INLINE Vec root_as_power_of_two(Vec square) {
  return _mm512_scalef_ps(Vec(1.F),
                          _mm512_roundscale_ps(Vec(_mm512_getexp_ps(square)) * Vec(.5F), _MM_FROUND_TO_POS_INF));
}

/// Within this range, no sum of a balanced product overflows or loses digits to underflow.
NETC_INLINE Vec::batch_bool_type is_moderate(Vec square) { return (square > Vec(1e-30F)) & (square < Vec(1e30F)); }

NETC_INLINE Vec sum_of_lanes(Vec x) { return Vec(_mm512_reduce_add_ps(x)); }

bool balance_panel(float* panel, Index depth, Index width, const float* factors, float* excess, float* scales) {
  // The mean magnitude of normally distributed weights is 0.8 of their root mean square. With many zeros, or a few
  // large ones, it is less, and then inputs that hardly count towards a sum could still spoil it.
  constexpr float kLeastEvenness = 0.2F;
  constexpr float kLeastMeanEvenness = 0.6F;
  const Vec share(1.F / static_cast<float>(depth));
  Vec margin(0.F);
  bool is_even = true;
  for (Index column = 0; column < width; column += kLanes) {
    Vec squares(0.F);
    Vec magnitudes(0.F);
    for (Index k = 0; k < depth; ++k) {
      const Vec weight = load(panel + k * width + column) * Vec(factors[k]);
      squares = multiply_add(weight, weight, squares);
      magnitudes += xsimd::abs(weight);
    }
    const auto is_zero = magnitudes == Vec(0.F);
    const auto is_usual = is_moderate(squares * share);
    const Vec evenness = xsimd::select(is_usual, magnitudes * share / square_root(squares * share), Vec(0.F));
    is_even = is_even && xsimd::all(is_zero | (evenness > Vec(kLeastEvenness)));
    margin += xsimd::select(is_zero, Vec(0.F), evenness - Vec(kLeastMeanEvenness));

    const Vec scale = xsimd::select(is_usual, root_as_power_of_two(squares * share), Vec(1.F));
    store(scales + column, xsimd::select(is_zero, Vec(0.F), scale));
    const Vec inverse = Vec(1.F) / scale;
    Vec products(0.F);
    const auto balanced = [&](Index k) {
      const Vec weight = load(panel + k * width + column) * Vec(factors[k]) * inverse;
      store(panel + k * width + column, weight);
      return weight;
    };
    for (Index k = 0; k + 3 <= depth; k += 3) {
      products = multiply_add(balanced(k), balanced(k + 1), products);
      balanced(k + 2);
    }
    for (Index k = depth / 3 * 3; k < depth; ++k) balanced(k);
    store(excess + column, products);
  }
  return is_even && first_lane(sum_of_lanes(margin)) > 0;
}

/// Lane i combines the lanes of row i.
template <class Combine>
NETC_INLINE Vec across_rows(Vec (&rows)[kLanes], Combine combine) {
  NETC_UNROLL for (int count = kLanes / 2; count > 0; count /= 2) {
    NETC_UNROLL for (int i = 0; i < count; ++i) {
      Vec low;
      Vec high;
      zip(rows[i], rows[i + count], low, high);
      rows[i] = combine(low, high);
    }
  }
  return rows[0];
}

bool is_all_zeros(const float* row, Index length) {
  Vec bits(0.F);
  for_each_vector(length, [&](Index k, auto part) { bits |= part.load(row + k); });
  return xsimd::all(bits == Vec(0.F));
}

/// A vector of rows at a time, so that they share the work between the two passes.
void balance_rows(const float* in, Index rows, Index depth, const float* factors, const float* partners, float* out,
                  Index out_stride) {
  constexpr float kMostPeakShare = 0.8F;
  constexpr int kLargerMagnitude = 0b1011;
  const auto add = [](Vec a, Vec b) { return a + b; };
  const Index last = (depth - 1) / kLanes * kLanes;
  const Part tail(depth - last);
  const Part shifted_tail(depth - last - 1);
  for (; rows > 0; rows -= kLanes) {
    const Index count = lesser(rows, kLanes);
    Vec squares[kLanes];
    Vec products[kLanes];
    Vec peaks[kLanes];
    for (Index i = 0; i < kLanes; ++i) {
      const float* const row = in + lesser(i, count - 1) * depth;
      Vec x = tail.load(row + last) * load(factors + last);
      Vec square = x * x;
      Vec peak = xsimd::abs(x);
      Vec product = x * (shifted_tail.load(row + last + 1) * load(partners + last));
      for (Index k = 0; k < last && i < count; k += kLanes) {
        x = load(row + k) * load(factors + k);
        square = multiply_add(x, x, square);
        peak = _mm512_range_ps(peak, x, kLargerMagnitude);
        product = multiply_add(x, load(row + k + 1) * load(partners + k), product);
      }
      squares[i] = square;
      products[i] = product;
      peaks[i] = peak;
    }

    const Vec total = across_rows(squares, add);
    const Vec peak = across_rows(peaks, [](Vec a, Vec b) { return at_least(a, b); });
    const Vec square = total * Vec(1.F / static_cast<float>(depth));
    const auto is_usual = is_moderate(square);
    const Vec scale = xsimd::select(is_usual, root_as_power_of_two(square), Vec(1.F));
    const Vec inverse = Vec(1.F) / scale;
    float inverses[kLanes];
    float facts[Balance::kRowFacts][kLanes];
    store(inverses, inverse);
    store(facts[Balance::kExcess], across_rows(products, add) * inverse * inverse);
    store(facts[Balance::kScale], scale);
    // Where one input dwarfs the rest, the outputs that give it little weight would lose their digits to it. NaN gives
    // its own result either way.
    const auto is_even = peak * peak < total * Vec(kMostPeakShare);
    store(facts[Balance::kIsExtreme], xsimd::select((is_usual & is_even) | xsimd::isnan(square), Vec(0.F), Vec(1.F)));

    for (Index i = 0; i < count; ++i, in += depth, out += out_stride) {
      const Vec by(inverses[i]);
      for (Index k = 0; k < last; k += kLanes) store(out + k, load(in + k) * load(factors + k) * by);
      store(out + last, tail.load(in + last) * load(factors + last) * by);
      if (facts[Balance::kIsExtreme][i] != 0 && is_all_zeros(in, depth)) {
        facts[Balance::kScale][i] = facts[Balance::kIsExtreme][i] = 0;
      }
      NETC_UNROLL for (int fact = 0; fact < Balance::kRowFacts; ++fact) out[depth + fact] = facts[fact][i];
    }
  }
}

/// sum += x * y, in the sum's own register. The compiler would move sums about, and the loop has no slots to spare.
NETC_INLINE void accumulate(Vec& sum, Vec x, Vec y) {
  __m512 total = sum;
  asm("vfmadd231ps %2, %1, %0" : "+v"(total) : "v"(x.data), "v"(y.data));
  sum = total;
}

struct TripleTerms : FloatTerms {
  static constexpr bool kActivates = false;
  static constexpr bool kByTriples = true;
  static constexpr Index kMostColumns = Triples::kPanelVectors;
  static constexpr Index most_rows(Index columns) { return columns == kMostColumns ? Triples::kTileRows : 8; }

  template <int Rows, int Columns>
  NETC_INLINE static void add_triple(Vec (&sums)[Rows][Columns], const float* (&rows)[Rows], const float* vectors,
                                     Index step) {
    Vec w[3][Columns];
    NETC_UNROLL for (int k = 0; k < 3; ++k, vectors = opaque(vectors + step)) {
      NETC_UNROLL for (int j = 0; j < Columns; ++j) w[k][j] = load(vectors + j * kLanes);
    }
    NETC_UNROLL for (int i = 0; i < Rows; ++i) {
      const Vec x[] = {Vec(rows[i][0]), Vec(rows[i][1]), Vec(rows[i][2])};
      NETC_UNROLL for (int j = 0; j < Columns; ++j) {
        accumulate(sums[i][j], x[2], w[2][j]);
        accumulate(sums[i][j], x[0] + w[1][j], x[1] + w[0][j]);
      }
      rows[i] = opaque(rows[i] + 3);
    }
  }

  /// Returns how many of the tap's terms it added.
  template <bool Prefetches, int Rows, int Columns>
  NETC_INLINE static Index add_triples(Tile<Rows, Columns>& tile, const Product& p, const Tap& tap,
                                       Prefetch& prefetch) {
    const Index triples = p.balance->is_plain ? 0 : tap.depth / 3;
    const float* rows[Rows];
    NETC_UNROLL for (int i = 0; i < Rows; ++i) rows[i] = p.scalars.data + tap.scalar + tile.rows[i].in;
    const float* vectors = p.vectors.data + tap.vector + tile.columns[0].in;
    for (Index left = triples; left > 0; --left, vectors = opaque(vectors + 3 * p.vectors.step)) {
      if (Prefetches) prefetch.advance();
      add_triple(tile.sums, rows, vectors, p.vectors.step);
    }
    return 3 * triples;
  }

  template <int Rows, int Columns>
  NETC_INLINE static void finish(Tile<Rows, Columns>& tile, const Product& p, Index column) {
    const Balance& balance = *p.balance;
    if (!balance.is_last_part) return;
    const float* const facts = p.scalars.data + balance.depth;
    if (!balance.is_plain) {
      tile.each_sum([&](Vec& sum, int i, int j) {
        sum -= Vec(facts[tile.rows[i].in + Balance::kExcess]) + load(balance.column_excess + column + j * kLanes);
      });
    }
    tile.each_sum([&](Vec& sum, int i, int j) {
      const Vec scale =
          Vec(facts[tile.rows[i].in + Balance::kScale]) * load(balance.column_scales + column + j * kLanes);
      sum = multiply_add(sum, scale, load(p.bias + column + j * kLanes));
    });
  }
};

}  // namespace

extern constinit const Triples kTriples{balance_panel, balance_rows, product<TripleTerms>};

}  // namespace netc::kernels::avx512
