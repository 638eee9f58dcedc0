#pragma once

// Several vectors that go through a formula in step. An activation is one long chain of dependent operations, and the
// processor overlaps such chains far better when they arrive interleaved.

#include "kernels/simd.h"

namespace netc::kernels {
namespace {

constexpr int kPackVectors = 4;
constexpr Index kPackFloats = kPackVectors * kLanes;

struct Pack {
  Vec parts[kPackVectors];

  Pack() = default;
  NETC_INLINE Pack(Vec value) {  // NOLINT(google-explicit-constructor): formulas mix constants in.
    NETC_UNROLL for (Vec& part : parts) part = value;
  }
  NETC_INLINE Pack(float value) : Pack(Vec(value)) {}  // NOLINT(google-explicit-constructor)
};

template <class Formula, class... Packs>
NETC_INLINE Pack each(Formula formula, const Packs&... packs) {
  Pack result;
  NETC_UNROLL for (int i = 0; i < kPackVectors; ++i) result.parts[i] = formula(packs.parts[i]...);
  return result;
}

template <class Combine>
NETC_INLINE Vec across_pack(Pack pack, Combine combine) {
  NETC_UNROLL for (int half = kPackVectors / 2; half > 0; half /= 2) {
    NETC_UNROLL for (int i = 0; i < half; ++i) pack.parts[i] = combine(pack.parts[i], pack.parts[i + half]);
  }
  return pack.parts[0];
}

NETC_INLINE Pack load_pack(const float* from, Index stride = kLanes) {
  Pack result;
  NETC_UNROLL for (int i = 0; i < kPackVectors; ++i) result.parts[i] = load(from + i * stride);
  return result;
}
NETC_INLINE void store_pack(float* to, const Pack& pack, Index stride = kLanes) {
  NETC_UNROLL for (int i = 0; i < kPackVectors; ++i) store(to + i * stride, pack.parts[i]);
}

#define NETC_LIFT(name, formula)                             \
  NETC_INLINE Pack name(const Pack& x, const Pack& y) {      \
    return each([](Vec a, Vec b) { return formula; }, x, y); \
  }
NETC_LIFT(operator+, a + b)
NETC_LIFT(operator-, a - b)
NETC_LIFT(operator*, (a * b))
NETC_LIFT(operator/, a / b)
NETC_LIFT(operator|, a | b)
NETC_LIFT(operator&, (a & b))
NETC_LIFT(operator^, a ^ b)
NETC_LIFT(at_least, at_least(a, b))
NETC_LIFT(at_most, at_most(a, b))
#undef NETC_LIFT

NETC_INLINE Pack multiply_add(const Pack& x, const Pack& y, const Pack& z) {
  return each([](Vec a, Vec b, Vec c) { return multiply_add(a, b, c); }, x, y, z);
}

/// x <= y ? yes : no
NETC_INLINE Pack if_at_most(const Pack& x, const Pack& y, const Pack& yes, const Pack& no) {
  return each([](Vec a, Vec b, Vec c, Vec d) { return xsimd::select(a <= b, c, d); }, x, y, yes, no);
}

/// x > y ? 0 : value
NETC_INLINE Pack zero_above(const Pack& x, const Pack& y, const Pack& value) {
  return each([](Vec a, Vec b, Vec c) { return xsimd::select(a > b, Vec(0.F), c); }, x, y, value);
}

NETC_INLINE Pack negative_magnitude(const Pack& x) { return x | -0.F; }
NETC_INLINE Pack sign_bit(const Pack& x) { return x & -0.F; }

/// Lowest power first.
template <class... Rest>
NETC_INLINE Pack polynomial(const Pack& x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return multiply_add(polynomial(x, rest...), x, constant);
  }
}

}  // namespace
}  // namespace netc::kernels
