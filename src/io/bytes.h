#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/system.h"
#include "base/tensor.h"

namespace netc {

static_assert(std::endian::native == std::endian::little, "files are read and written in place");

using Bytes = std::shared_ptr<std::byte>;

constexpr size_t kMaxStoredRank = 64;  // NumPy's own limit.

/// Uninitialised.
inline Bytes allocate_bytes(Index count) {
  constexpr Index kWorthHugePages = Index{1} << 22;
  return count < kWorthHugePages ? Tensor::allocate(DType::UInt8, {count}).data : allocate_pages(count);
}

inline Bytes advanced(const Bytes& bytes, Index offset) { return {bytes, bytes.get() + offset}; }

/// Of up to eight bytes.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (size_t index = bytes.size(); index-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[index]);
  return value;
}

inline Index byte_size(const Shape& shape, DType dtype) {
  return checked_multiply(element_count(shape), size_of(dtype));
}

/// `byte_size` for a shape that a file claims. Nothing if an extent is negative, or a size or a stride would overflow.
inline std::optional<Index> claimed_byte_size(const Shape& shape, DType dtype) {
  Index bytes = size_of(dtype);
  bool empty = false;
  for (const Index extent : shape) {
    empty |= extent == 0;
    if (extent < 0 || __builtin_mul_overflow(bytes, extent == 0 ? 1 : extent, &bytes)) return std::nullopt;
  }
  return empty ? 0 : bytes;
}

inline std::string_view bytes_of(const Tensor& row_major) {
  return {row_major.as<char>(), static_cast<size_t>(byte_size(row_major.shape, row_major.dtype))};
}

}  // namespace netc
