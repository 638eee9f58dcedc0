#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "base/dtype.h"
#include "base/shape.h"

namespace netc {

/// A strided array in native byte order. Copies share its memory, which may be a mapped file and need not be aligned.
struct Tensor {
  DType dtype = DType::Float32;
  Shape shape;
  Strides strides;
  std::shared_ptr<std::byte> data;  ///< The first element. It keeps the memory alive.

  /// Row-major and uninitialised.
  static Tensor allocate(DType dtype, Shape shape);

  [[nodiscard]] bool is_row_major() const;
  [[nodiscard]] bool is_aligned() const { return reinterpret_cast<std::uintptr_t>(data.get()) % size_of(dtype) == 0; }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data.get());
  }
};

/// Converts by value, as a PyTorch cast does. `to` is `from` or a type that a network's values can have.
void convert(DType from, const void* source, DType to, void* target, Index count);

/// As `convert`, for a network's input, where no whole number or bool may stand in for another value. It gives the
/// first value that `to` lacks, if there is one. Any bool but 0 is true.
std::optional<double> convert_by_value(DType from, const void* source, DType to, void* target, Index count);

/// The same values as `dtype`, row-major and aligned. It shares memory with `tensor` if that already is so.
Tensor to_row_major(const Tensor& tensor, DType dtype);

}  // namespace netc
