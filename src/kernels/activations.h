#pragma once

// The functions of one argument. tools/fit_activations.py fits the polynomials. Each is within a few parts in a
// million over every float, and keeps NaN.

#include "kernels/epilogue.h"
#include "kernels/pack.h"

namespace netc::kernels {
namespace {

constexpr float kLog2E = 1.44269504F;
/// Adding this rounds a small float to an integer, and leaves that in the sum's low bits.
constexpr float kRounder = 0x1.8p23F;

template <int Bits>
NETC_INLINE Pack shift_left(const Pack& x) {
  using Words = unsigned __attribute__((vector_size(sizeof(Vec))));
  return each(
      [](Vec a) { return Vec(__builtin_bit_cast(Vec::register_type, __builtin_bit_cast(Words, a.data) << Bits)); }, x);
}

/// max(x, 0), but a NaN with its sign set gives 0. A comparison of integers leaves the multiply-add units free.
NETC_INLINE Pack positive_part(const Pack& x) {
  using Words = int __attribute__((vector_size(sizeof(Vec))));
  const auto one = [](Vec a) {
    const auto bits = __builtin_bit_cast(Words, a.data);
    return Vec(__builtin_bit_cast(Vec::register_type, bits > 0 ? bits : Words{}));
  };
  return each(one, x);
}

/// What a formula knows of an exponent. Without AVX-512, each end of the range that it might pass costs a clamp.
enum class Range : std::uint8_t { Any, AtMostZero, Normal };

template <Range Known>
NETC_INLINE Pack within_range(const Pack& y) {
  if constexpr (Known == Range::Normal) return y;
  return Known == Range::AtMostZero ? at_least(y, -127.F) : at_most(at_least(y, -127.F), 128.F);
}

/// 2^y as 2^whole * 2^fraction, with the fraction in [-1/2, 1/2]. Too small a power is 0, and too large infinite.
template <Range Known>
struct Exponent {
  Pack fraction;
  Pack whole;

#if defined(__AVX512DQ__)
  NETC_INLINE explicit Exponent(const Pack& y)
      : fraction(each([](Vec a) -> Vec { return _mm512_reduce_ps(a, _MM_FROUND_NO_EXC); }, y)), whole(y - fraction) {}
  [[nodiscard]] NETC_INLINE Pack scale(const Pack& x) const {
    return each([](Vec a, Vec b) -> Vec { return _mm512_scalef_ps(a, b); }, x, whole);
  }
#else
  NETC_INLINE explicit Exponent(const Pack& y) {
    const Pack bounded = within_range<Known>(y);
    const Pack biased = bounded + (kRounder + 127);
    fraction = bounded - (biased - (kRounder + 127));
    whole = shift_left<23>(biased);
  }
  [[nodiscard]] NETC_INLINE Pack scale(const Pack& x) const { return x * whole; }
#endif

  /// (2^fraction - 1) / fraction
  [[nodiscard]] NETC_INLINE Pack slope() const {
    return polynomial(fraction, 0.693147182F, 0.240223482F, 0.0555033311F, 0.00966637302F, 0.00134004361F);
  }
};

#if defined(__AVX512DQ__)
/// 2^(i / 32)
struct Roots {
  float values[2 * kLanes] = {};

  constexpr Roots() {
    double root = 1;
    for (float& value : values) {
      value = static_cast<float>(root);
      root *= 1.0218971486541166782;
    }
  }
};
constexpr Roots kRoots;

/// A table in two registers takes the nearest 32nd of y, and leaves so little that three terms of the series will do.
/// The second is raised by a hair, to share out the error of the missing fourth.
template <Range Known = Range::Any>
NETC_INLINE Pack power_of_two(const Pack& y) {
  const Pack rest = each([](Vec a) -> Vec { return _mm512_reduce_ps(a, 5 << 4 | _MM_FROUND_NO_EXC); }, y);
  const Pack coarse = y - rest;
  const auto look_up = [](Vec index) -> Vec {
    return _mm512_permutex2var_ps(load(kRoots.values), _mm512_castps_si512(index), load(kRoots.values + kLanes));
  };
  const Pack mantissa = each(look_up, coarse + kRounder / 32) * polynomial(rest, 1.F, 0.693157F, 0.240226507F);
  return each([](Vec a, Vec b) -> Vec { return _mm512_scalef_ps(a, b); }, mantissa, coarse);  // It takes the floor.
}
NETC_INLINE Pack power_of_two_plus_one(const Pack& y) { return power_of_two(y) + 1.F; }
#else
/// 2^y as a product of two factors.
template <Range Known>
struct Power {
  Pack coarse;
  Pack fine;

#if defined(__AVX2__)
  /// A table in each half of a register takes the nearest quarter of y, which saves two terms of the polynomial. The
  /// count of quarters, shifted, adds the whole part to a float's exponent. It adds the rest to the mantissa too, so
  /// the table has that taken off.
  NETC_INLINE explicit Power(const Pack& y) {
    const Pack bounded = within_range<Known>(y);
    const Pack biased = bounded + kRounder / 4;
    const auto look_up = [](Vec quarters) -> Vec {
      const auto entry = [](float root, int count) { return __builtin_bit_cast(int, root) - (count << 21); };
      const __m256 table = _mm256_castsi256_ps(_mm256_broadcastsi128_si256(
          _mm_setr_epi32(entry(1.F, 0), entry(1.18920712F, 1), entry(1.41421356F, 2), entry(1.68179283F, 3))));
      const __m256i count = _mm256_castps_si256(quarters);
      const __m256i root = _mm256_castps_si256(_mm256_permutevar_ps(table, count));
      return _mm256_castsi256_ps(_mm256_add_epi32(root, _mm256_slli_epi32(count, 21)));
    };
    coarse = each(look_up, biased);
    fine = polynomial(bounded - (biased - kRounder / 4), 1.F, 0.693147719F, 0.240350977F, 0.05547259F);
  }
#else
  NETC_INLINE explicit Power(const Pack& y) {
    const Exponent<Known> e(y);
    coarse = e.whole;
    fine = multiply_add(e.slope(), e.fraction, 1.F);
  }
#endif
};

template <Range Known = Range::Any>
NETC_INLINE Pack power_of_two(const Pack& y) {
  const Power<Known> power(y);
  return power.coarse * power.fine;
}
NETC_INLINE Pack power_of_two_plus_one(const Pack& y) {
  const Power<Range::Any> power(y);
  return multiply_add(power.coarse, power.fine, 1.F);
}
#endif

/// 2^y - 1 for y <= 0, without cancellation near zero.
NETC_INLINE Pack power_of_two_less_one(const Pack& y) {
  const Exponent<Range::AtMostZero> e(y);
  const Pack whole = e.scale(1.F);
  return multiply_add(e.slope() * e.fraction, whole, whole - 1.F);
}

/// numerator * sigmoid(z), given y = -z / ln 2. A true division: an approximate reciprocal is no faster, and makes
/// NaN of an infinite denominator.
NETC_INLINE Pack times_sigmoid(const Pack& numerator, const Pack& y) { return numerator / power_of_two_plus_one(y); }

NETC_INLINE Pack hyperbolic_tangent(const Pack& x) {
  const Pack e = power_of_two_less_one(negative_magnitude(x) * (2 * kLog2E));
  return negative_magnitude(e / (e + 2.F)) ^ sign_bit(x) ^ -0.F;
}

/// max(x, 0) + log(1 + t) / beta, with t = exp(-beta |x|), which cannot overflow. The factor t keeps small results
/// exact.
template <bool HasLimit>
NETC_INLINE Pack softplus(const Pack& x, float beta, float limit) {
  const Pack t = power_of_two<Range::AtMostZero>(negative_magnitude(x) * (beta * kLog2E));
  const float s = 1 / beta;
  // One division does the work of four more powers, on a unit of its own.
  const Pack ratio =
      polynomial(t, 0.425925165F * s, -0.0688719675F * s, 0.00819420908F * s) + Pack(0.764664769F * s) / (t + 1.332F);
  const Pack ramp = positive_part(x);
  return multiply_add(ratio, HasLimit ? zero_above(x, limit, t) : t, ramp);
}

/// max(x, 0) - |x| * P(Z > |x|). Past 10 the tail is below 1e-20.
NETC_INLINE Pack gelu(const Pack& x) {
  const Pack a = at_least(negative_magnitude(x), -10.F);
  const Pack tail =
      power_of_two<Range::Normal>(polynomial(a, -0.999999583F, 1.15112567F, -0.459048033F, 0.0529644191F,
                                             0.00771631161F, 0.000615252531F, 1.24833093e-06F, -2.51229585e-06F));
  return multiply_add(a, tail, positive_part(x));
}

NETC_INLINE Pack gelu_tanh(const Pack& x) {
  constexpr float kGain = -2 * 0.797884561F * kLog2E;
  return times_sigmoid(x, x * polynomial(x * x, kGain, 0.044715F * kGain));
}

/// With e = exp(x) and n = e (e + 2), tanh(softplus(x)) is n / (n + 2).
NETC_INLINE Pack mish(const Pack& x) {
  const Pack e = power_of_two(at_most(x, 20.F) * kLog2E);
  const Pack n = e * (e + 2.F);
  return x * (n / (n + 2.F));
}

/// x less a multiple of pi, in four pieces whose products with the multiple are exact up to here.
constexpr float kLargestAngle = 8192;
template <bool Cosine>
NETC_INLINE Pack sine(const Pack& x) {
  const Pack biased = multiply_add(x, 0.318309886F, Cosine ? .5F : 0.F) + kRounder;
  const Pack turns = biased - kRounder - (Cosine ? .5F : 0.F);
  Pack r = multiply_add(turns, -3.140625F, x);
  r = multiply_add(turns, -0.0009670257568359375F, r);
  r = multiply_add(turns, -6.2771141529083251953e-07F, r);
  r = multiply_add(turns, -1.2154201256553420762e-10F, r);
  const Pack ratio = polynomial(r * r, 1.F, -0.166666582F, 0.00833304226F, -0.000198084395F, 2.60375987e-06F);
  return each(
      [](Vec angle, Vec result) {
        const auto is_large = xsimd::abs(angle) > Vec(kLargestAngle);
        if (!xsimd::any(is_large)) return result;
        float lanes[kLanes];
        store(lanes, angle);
        for (float& lane : lanes) lane = Cosine ? __builtin_cosf(lane) : __builtin_sinf(lane);
        return xsimd::select(is_large, load(lanes), result);  // The other lanes may be other examples.
      },
      x, (r * ratio) ^ shift_left<31>(biased));
}

template <class Formula>
[[gnu::flatten, gnu::noinline]] void for_each_pack(const float* in, float* out, Index packs, Formula formula) {
  for (; packs > 0; --packs, in += kPackFloats, out += kPackFloats) store_pack(out, formula(load_pack(in)));
}

/// Calls `run(formula)` if the stage is_common_activation.
template <class Run>
NETC_INLINE bool with_common_activation(const Stage& stage, Run run) {
  const float a = stage.a;
  const float b = stage.b;
  if (stage.function == Function::Silu) {
    run([=](const Pack& x) { return times_sigmoid(x, x * (-a * kLog2E)); });
  } else if (stage.function == Function::Gelu) {
    run([](const Pack& x) { return gelu(x); });
  } else if (stage.function != Function::Softplus) {
    return false;
  } else if (b >= 17) {  // Past that, the logarithm is lost in rounding anyway.
    run([=](const Pack& x) { return softplus<false>(x, a, 0); });
  } else {
    run([=](const Pack& x) { return softplus<true>(x, a, b / a); });
  }
  return true;
}

void activate_packs(const Stage& stage, const float* in, float* out, Index packs) {
  const float a = stage.a;
  const float b = stage.b;
  const auto run = [&](auto formula) { for_each_pack(in, out, packs, formula); };
  if (with_common_activation(stage, run)) return;
  switch (stage.function) {
    case Function::Clamp: return run([=](const Pack& x) { return at_most(at_least(x, a), b); });
    case Function::LeakyRelu: return run([=](const Pack& x) { return if_at_most(x, 0.F, x * a, x); });
    case Function::Elu:
      return run([=](const Pack& x) { return if_at_most(x, 0.F, power_of_two_less_one(x * kLog2E) * a, x); });
    case Function::Sigmoid: return run([](const Pack& x) { return times_sigmoid(1.F, x * -kLog2E); });
    case Function::Tanh: return run([](const Pack& x) { return hyperbolic_tangent(x); });
    case Function::GeluTanh: return run([](const Pack& x) { return gelu_tanh(x); });
    case Function::Mish: return run([](const Pack& x) { return mish(x); });
    case Function::HardSwish: return run([](const Pack& x) { return each([](Vec v) { return hard_swish(v); }, x); });
    case Function::Exp: return run([](const Pack& x) { return power_of_two(x * kLog2E); });
    case Function::Sqrt: return run([](const Pack& x) { return each([](Vec v) { return square_root(v); }, x); });
    case Function::Sin: return run([](const Pack& x) { return sine<false>(x); });
    case Function::Cos: return run([](const Pack& x) { return sine<true>(x); });
    default: __builtin_trap();
  }
}

/// Less than one pack.
void activate_few(const Stage& stage, const float* in, float* out, Index count) {
  if (count == 0) return;
  alignas(64) float padded[kPackFloats];
  store_pack(padded, 0.F);
  for_each_vector(count, [&](Index at, auto part) { store(padded + at, part.load(in + at)); });
  activate_packs(stage, padded, padded, 1);
  for_each_vector(count, [&](Index at, auto part) { part.store(out + at, load(padded + at)); });
}

inline void activate(const Stage& stage, const float* in, float* out, Index count) {
  const Index head = unaligned_head(out, count);
  const Index packs = (count - head) / kPackFloats;
  const Index tail = head + packs * kPackFloats;
  activate_few(stage, in, out, head);
  if (packs > 0) activate_packs(stage, in + head, out + head, packs);
  activate_few(stage, in + tail, out + tail, count - tail);
}

}  // namespace
}  // namespace netc::kernels
