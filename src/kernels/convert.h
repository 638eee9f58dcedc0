#pragma once

#include "base/convert_inl.h"
#include "kernels/simd.h"

namespace netc::kernels {
namespace {

// A vector of 16-bit floats. These do in a few instructions what the portable formulas take a dozen for.
#if defined(__AVX512DQ__)
NETC_INLINE Vec load_narrow(const Half* from) { return _mm512_cvtph_ps(_mm256_loadu_epi16(from)); }
NETC_INLINE Vec load_narrow(const BrainFloat* from) {
  return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)), 16));
}
NETC_INLINE void store_narrow(Half* to, Vec x) {
  _mm256_storeu_epi16(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
#elif defined(__AVX2__)
NETC_INLINE __m128i load_bits(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
NETC_INLINE Vec load_narrow(const Half* from) { return _mm256_cvtph_ps(load_bits(from)); }
NETC_INLINE Vec load_narrow(const BrainFloat* from) {
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load_bits(from)), 16));
}
NETC_INLINE void store_narrow(Half* to, Vec x) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
#endif

inline void convert_values(DType from, const void* source, DType to, void* target, Index count) {
  Index done = 0;
#if defined(__AVX2__)
  if (from == DType::Float16 && to == DType::Float32) {
    for (; done + kLanes <= count; done += kLanes) {
      store(static_cast<float*>(target) + done, load_narrow(static_cast<const Half*>(source) + done));
    }
  } else if (from == DType::Float32 && to == DType::Float16) {
    for (; done + kLanes <= count; done += kLanes) {
      store_narrow(static_cast<Half*>(target) + done, load(static_cast<const float*>(source) + done));
    }
  }
#endif
  void* const rest = static_cast<char*>(target) + done * (to == DType::Float16 ? sizeof(Half) : sizeof(float));
  visit_value_type(from, [=]<class From>(From) {
    convert_from<From>(static_cast<const From*>(source) + done, to, rest, count - done);
  });
}

}  // namespace
}  // namespace netc::kernels
