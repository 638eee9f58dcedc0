#pragma once

// Conversion between element types, as branch-free loops that the compiler vectorises. Everything has internal
// linkage, because base/tensor.cpp and each instruction set's kernels compile their own copy.

#include <cstdint>
#include <type_traits>

#include "base/dtype.h"

namespace netc {
namespace {  // NOLINT(cert-dcl59-cpp,google-build-namespaces)

struct Half {
  std::uint16_t bits;
};
struct BrainFloat {
  std::uint16_t bits;
};
struct Boolean {
  std::uint8_t byte;
};

inline std::uint32_t bits_of(float value) { return __builtin_bit_cast(std::uint32_t, value); }
inline float float_of(std::uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline std::uint32_t choose(bool condition, std::uint32_t yes, std::uint32_t no) {
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

template <class T>
T widen(T value) {
  return value;
}
inline int widen(Boolean value) { return value.byte != 0 ? 1 : 0; }
inline float widen(BrainFloat value) { return float_of(std::uint32_t{value.bits} << 16); }
inline float widen(Half value) {
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  const std::uint32_t normal = (magnitude << 13) + choose(magnitude >= 0x7C00, 224U << 23, 112U << 23);
  const std::uint32_t subnormal = bits_of(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  return float_of((value.bits & 0x8000U) << 16 | choose(magnitude < 0x400, subnormal, normal));
}

// Both round to nearest, ties to even, and keep NaN.
inline BrainFloat to_brain_float(float value) {
  const std::uint32_t bits = bits_of(value);
  const std::uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
  return {static_cast<std::uint16_t>(choose((bits & 0x7FFFFFFF) > 0x7F800000, 0x7FC00000, rounded) >> 16)};
}
inline Half to_half(float value) {
  const std::uint32_t magnitude = bits_of(value) & 0x7FFFFFFF;
  const std::uint32_t normal = (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  // Adding 0.5 leaves the multiple of 2^-24 in the low bits, rounded by the hardware.
  const std::uint32_t subnormal = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);
  const std::uint32_t finite = choose(magnitude < 113U << 23, subnormal, normal);
  const std::uint32_t beyond = choose(magnitude > 0x7F800000, 0x7E00, 0x7C00);
  return {static_cast<std::uint16_t>((bits_of(value) >> 16 & 0x8000) | choose(magnitude < 143U << 23, finite, beyond))};
}

template <class To, class From>
To narrow(From value) {
  if constexpr (std::is_same_v<To, Half>) {
    return to_half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BrainFloat>) {
    return to_brain_float(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Boolean>) {
    return {static_cast<std::uint8_t>(value != 0)};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    // Out of range and NaN give the lowest integer, as they do in PyTorch on x86.
    constexpr From kLowest = -static_cast<From>(std::uint64_t{1} << (8 * sizeof(To) - 1));
    return static_cast<To>(((value > kLowest) & (value < -kLowest)) ? value : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `visit` with a value of the C++ type of `dtype`, which is one that a network's values can have.
template <class Visit>
void visit_value_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::Float16: return visit(Half{});
    case DType::BFloat16: return visit(BrainFloat{});
    case DType::Float64: return visit(double{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Bool: return visit(Boolean{});
    default: return visit(float{});
  }
}

/// Neither pointer need be aligned.
template <class From>
void convert_from(const void* source, DType to, void* target, Index count) {
  visit_value_type(to, [=]<class To>(To) {
    const char* __restrict in = static_cast<const char*>(source);
    char* __restrict out = static_cast<char*>(target);
    for (Index i = 0; i < count; ++i) {
      From value;
      __builtin_memcpy(&value, in + i * sizeof(From), sizeof(From));
      const To result = narrow<To>(widen(value));
      __builtin_memcpy(out + i * sizeof(To), &result, sizeof(To));
    }
  });
}

}  // namespace
}  // namespace netc
