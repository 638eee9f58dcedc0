#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/index.h"

namespace netc {

/// The element types of a network's values, then those that only files hold.
enum class DType : std::uint8_t {
  Float32,
  Float16,
  BFloat16,
  Float64,
  Int64,
  Int32,
  Bool,
  Int16,
  Int8,
  UInt64,
  UInt32,
  UInt16,
  UInt8,
  LongDouble,
};

Index size_of(DType dtype);
bool is_float(DType dtype);
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

}  // namespace netc
