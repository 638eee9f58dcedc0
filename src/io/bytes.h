#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/shape.h"

namespace netc {

static_assert(std::endian::native == std::endian::little, "files are read and written in place");

/// Of up to eight bytes.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (size_t index = bytes.size(); index-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[index]);
  return value;
}

/// The bytes of a dense array. Nothing if an extent is negative, or if a size or a stride would overflow.
inline std::optional<Index> dense_bytes(const Shape& shape, Index element_size) {
  Index bytes = element_size;
  bool empty = false;
  for (const Index extent : shape) {
    empty |= extent == 0;
    if (extent < 0 || __builtin_mul_overflow(bytes, extent == 0 ? 1 : extent, &bytes)) return std::nullopt;
  }
  return empty ? 0 : bytes;
}

// What a file may declare.
constexpr size_t kMaxStoredRank = 64;  // NumPy's own limit.
constexpr size_t kMaxKeyLength = 1024;
constexpr size_t kMaxStoredTensors = size_t{1} << 20;

}  // namespace netc
