#pragma once

// The vector type of the instruction set being compiled, and what xsimd 8 lacks or later versions changed.
//
// The linker keeps one copy of each inline function, perhaps the AVX-512 one. So everything in the kernels has
// internal linkage or is always inlined, and they use nothing from the standard library that leaves code behind.
//
// The compiler is not allowed to fuse a multiplication and an addition by itself: it could do so in a loop and not in
// the loop's tail, and then a result would depend on its place. Write multiply_add.

#include <xsimd/xsimd.hpp>

#include "kernels/kernels.h"

#define NETC_INLINE [[gnu::always_inline]] inline
#if defined(NETC_SANITIZED)
#define NETC_UNROLL  // With a check on every access, the unrolled loops take minutes to compile.
#else
#define NETC_UNROLL _Pragma("GCC unroll 32")
#endif

namespace netc::kernels {
namespace {

#if defined(__AVX512DQ__)
using Arch = xsimd::avx512dq;
#elif defined(__AVX2__)
using Arch = xsimd::fma3<xsimd::avx2>;
#elif defined(__SSE2__)
using Arch = xsimd::sse2;
#else
using Arch = xsimd::neon64;
#endif

using Vec = xsimd::batch<float, Arch>;
constexpr Index kLanes = Vec::size;
constexpr bool kManyRegisters = kLanes == 16 || std::is_same_v<Arch, xsimd::neon64>;  // 32, not 16.
constexpr bool kHasMasks = kLanes == 16;
constexpr float kInfinity = __builtin_inff();

NETC_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }
NETC_INLINE Index greater(Index a, Index b) { return a > b ? a : b; }
NETC_INLINE Vec load(const float* from) { return Vec::load_unaligned(from); }
NETC_INLINE void store(float* to, Vec value) { value.store_unaligned(to); }

/// Hides a pointer's history from the compiler, which would otherwise derive many more from it than fit in registers.
template <class T>
NETC_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

// at_least and at_most keep a NaN in `x`. zip interleaves two whole vectors. Partial reads or writes the first `count`
// lanes and touches no other memory; the lanes that it does not read are zero.
#if defined(__AVX512DQ__)

NETC_INLINE Vec multiply_add(Vec x, Vec y, Vec z) { return _mm512_fmadd_ps(x, y, z); }
NETC_INLINE Vec at_least(Vec x, Vec bound) { return _mm512_max_ps(bound, x); }
NETC_INLINE Vec at_most(Vec x, Vec bound) { return _mm512_min_ps(bound, x); }
NETC_INLINE void zip(Vec a, Vec b, Vec& low, Vec& high) {
  low = _mm512_permutex2var_ps(a, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), b);
  high = _mm512_permutex2var_ps(a, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), b);
}
struct Partial {
  __mmask16 mask = 0;
  Partial() = default;
  NETC_INLINE explicit Partial(Index count) : mask((1U << lesser(count, kLanes)) - 1) {}
  NETC_INLINE Vec load(const float* from) const { return _mm512_maskz_loadu_ps(mask, from); }
  NETC_INLINE void store(float* to, Vec value) const { _mm512_mask_storeu_ps(to, mask, value); }
};

#else

#if defined(__AVX2__)
NETC_INLINE Vec multiply_add(Vec x, Vec y, Vec z) { return _mm256_fmadd_ps(x, y, z); }
NETC_INLINE Vec at_least(Vec x, Vec bound) { return _mm256_max_ps(bound, x); }
NETC_INLINE Vec at_most(Vec x, Vec bound) { return _mm256_min_ps(bound, x); }
NETC_INLINE void zip(Vec a, Vec b, Vec& low, Vec& high) {
  const __m256 first = _mm256_unpacklo_ps(a, b);
  const __m256 second = _mm256_unpackhi_ps(a, b);
  low = _mm256_permute2f128_ps(first, second, 0x20);
  high = _mm256_permute2f128_ps(first, second, 0x31);
}
NETC_INLINE Vec load_first(const float* from, Index count) {
  const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), lanes));
}
#else
#if defined(__SSE2__)
NETC_INLINE Vec at_least(Vec x, Vec bound) { return _mm_max_ps(bound, x); }
NETC_INLINE Vec at_most(Vec x, Vec bound) { return _mm_min_ps(bound, x); }
#else
NETC_INLINE Vec at_least(Vec x, Vec bound) { return vmaxq_f32(x, bound); }
NETC_INLINE Vec at_most(Vec x, Vec bound) { return vminq_f32(x, bound); }
#endif
NETC_INLINE Vec multiply_add(Vec x, Vec y, Vec z) { return xsimd::fma(x, y, z); }
NETC_INLINE void zip(Vec a, Vec b, Vec& low, Vec& high) {
  low = xsimd::zip_lo(a, b);
  high = xsimd::zip_hi(a, b);
}
NETC_INLINE Vec load_first(const float* from, Index count) {
  return {count > 0 ? from[0] : 0.F, count > 1 ? from[1] : 0.F, count > 2 ? from[2] : 0.F, 0.F};
}
#endif

// In pieces, because AVX2's masked store takes dozens of cycles on AMD processors before Zen 5.
NETC_INLINE void store_first(float* to, Vec value, Index count) {
  float lanes[kLanes];
  store(lanes, value);
  Index done = 0;
  NETC_UNROLL for (Index piece = kLanes / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    __builtin_memcpy(to + done, lanes + done, piece * sizeof(float));
    done += piece;
  }
}
struct Partial {
  Index count = 0;
  Partial() = default;
  NETC_INLINE explicit Partial(Index lanes) : count(lanes) {}
  NETC_INLINE Vec load(const float* from) const {
    return __builtin_expect(count >= kLanes, 1) ? kernels::load(from) : load_first(from, count);
  }
  NETC_INLINE void store(float* to, Vec value) const {
    __builtin_expect(count >= kLanes, 1) ? kernels::store(to, value) : store_first(to, value, count);
  }
};

#endif

/// Partial's interface, for a vector that is known to be whole.
struct Whole {
  NETC_INLINE static Vec load(const float* from) { return kernels::load(from); }
  NETC_INLINE static void store(float* to, Vec value) { kernels::store(to, value); }
};

/// Calls `body(offset, part)` for each vector of a run of floats.
template <class Body>
NETC_INLINE void for_each_vector(Index length, Body body) {
  Index offset = 0;
  for (; offset + kLanes <= length; offset += kLanes) body(offset, Whole{});
  if (offset < length) body(offset, Partial(length - offset));
}

/// The same, for a body so long that a second copy must pay for itself. With mask registers it does not.
template <class Body>
NETC_INLINE void for_each_vector_once(Index length, Body body) {
  if constexpr (kHasMasks) {
    for (Index offset = 0; offset < length; offset += kLanes) body(offset, Partial(length - offset));
  } else {
    for_each_vector(length, body);
  }
}

constexpr Index kAlignedRun = 32 * kLanes;
/// The floats to do apart, so that the rest of a long run is stored in whole cache lines.
NETC_INLINE Index unaligned_head(const float* out, Index length) {
  return length < kAlignedRun ? 0 : static_cast<Index>(-reinterpret_cast<std::uintptr_t>(out) / sizeof(float) % kLanes);
}

NETC_INLINE Vec square_root(Vec x) {
#if defined(__aarch64__)
  return vsqrtq_f32(x);  // xsimd 8 refines an estimate instead, which is inexact, and NaN at infinity.
#else
  return xsimd::sqrt(x);
#endif
}

/// NaN if either is.
NETC_INLINE Vec larger(Vec a, Vec b) { return xsimd::select(xsimd::isnan(b), b, at_least(a, b)); }
NETC_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

NETC_INLINE Vec lane_numbers() {
  static constexpr float kNumbers[kMostLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kNumbers);
}

/// Combines all lanes, and leaves the result in each.
template <class Combine>
NETC_INLINE Vec across_lanes(Vec x, Combine combine) {
  NETC_UNROLL for (Index width = kLanes; width > 1; width /= 2) {
    Vec low;
    Vec high;
    zip(x, x, low, high);
    x = combine(low, high);
  }
  return x;
}

/// Lane i of the result is the sum of the lanes of rows[i]. Every lane adds in the same order, so a row's sum does not
/// depend on its place among the rows.
NETC_INLINE Vec sum_each(const Vec* rows) {
#if defined(__AVX2__) && !defined(__AVX512DQ__)
  // Shuffles within 128 bits are half the price of zips.
  Vec halves[2];
  NETC_UNROLL for (Vec& half : halves) {
    const Vec a = Vec(_mm256_unpacklo_ps(rows[0], rows[1])) + Vec(_mm256_unpackhi_ps(rows[0], rows[1]));
    const Vec b = Vec(_mm256_unpacklo_ps(rows[2], rows[3])) + Vec(_mm256_unpackhi_ps(rows[2], rows[3]));
    half = Vec(_mm256_shuffle_ps(a, b, 0x44)) + Vec(_mm256_shuffle_ps(a, b, 0xEE));
    rows += 4;
  }
  return Vec(_mm256_blend_ps(halves[0], halves[1], 0xF0)) + Vec(_mm256_permute2f128_ps(halves[0], halves[1], 0x21));
#else
  Vec sums[kLanes];
  NETC_UNROLL for (int i = 0; i < kLanes; ++i) sums[i] = rows[i];
  NETC_UNROLL for (int count = kLanes / 2; count > 0; count /= 2) {
    NETC_UNROLL for (int i = 0; i < count; ++i) {
      Vec low;
      Vec high;
      zip(sums[i], sums[i + count], low, high);
      sums[i] = low + high;
    }
  }
  return sums[0];
#endif
}

NETC_INLINE float first_lane(Vec x) { return x.data[0]; }

}  // namespace
}  // namespace netc::kernels
