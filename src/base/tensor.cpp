#include "base/tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "base/convert_inl.h"
#include "base/element_size.h"

namespace netc {
namespace {

constexpr std::align_val_t kCacheLine{64};

/// Copies the axes from `axis` on, and returns the end of what it wrote.
std::byte* gather(const Tensor& tensor, size_t axis, const std::byte* source, std::byte* target) {
  const Index size = size_of(tensor.dtype);
  const Index extent = tensor.shape[axis];
  const Index stride = tensor.strides[axis];
  if (axis + 1 < tensor.shape.size()) {
    for (Index i = 0; i < extent; ++i) target = gather(tensor, axis + 1, source + i * stride * size, target);
    return target;
  }
  visit_size(tensor.dtype, [=](auto bytes) {
    for (Index i = 0; i < extent; ++i) std::memcpy(target + i * bytes, source + i * stride * bytes, bytes);
  });
  return target + extent * size;
}

}  // namespace

Tensor Tensor::allocate(DType dtype, Shape shape) {
  const Index bytes = checked_multiply(element_count(shape), size_of(dtype));
  std::shared_ptr<std::byte> data(static_cast<std::byte*>(::operator new(bytes, kCacheLine)),
                                  [](std::byte* memory) { ::operator delete(memory, kCacheLine); });
  Strides strides = row_major_strides(shape);
  return {dtype, std::move(shape), std::move(strides), std::move(data)};
}

bool Tensor::is_row_major() const {
  const Strides dense = row_major_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

void convert(DType from, const void* source, DType to, void* target, Index count) {
  if (from == to) {
    if (count > 0) std::memcpy(target, source, count * size_of(from));
    return;
  }
  const auto run = [&]<class From>(From) { convert_from<From>(source, to, target, count); };
  switch (from) {
    case DType::Int16: return run(std::int16_t{});
    case DType::Int8: return run(std::int8_t{});
    case DType::UInt64: return run(std::uint64_t{});
    case DType::UInt32: return run(std::uint32_t{});
    case DType::UInt16: return run(std::uint16_t{});
    case DType::UInt8: return run(std::uint8_t{});
    case DType::LongDouble: return run(0.0L);
    default: return visit_value_type(from, run);
  }
}

std::optional<double> convert_by_value(DType from, const void* source, DType to, void* target, Index count) {
  const auto* const sources = static_cast<const std::byte*>(source);
  auto* const targets = static_cast<std::byte*>(target);
  if (from == DType::Bool && to == DType::Bool) {
    std::transform(sources, sources + count, targets, [](std::byte value) { return std::byte{value != std::byte{0}}; });
    return std::nullopt;
  }
  convert(from, source, to, target, count);
  if (is_float(to)) return std::nullopt;
  constexpr Index kBlock = 512;
  std::array<double, kBlock> before{};
  std::array<double, kBlock> after{};
  for (Index done = 0; done < count; done += kBlock) {
    const Index part = std::min(kBlock, count - done);
    convert(from, sources + done * size_of(from), DType::Float64, before.data(), part);
    convert(to, targets + done * size_of(to), DType::Float64, after.data(), part);
    const auto* const lost = std::mismatch(before.begin(), before.begin() + part, after.begin()).first;
    if (lost != before.begin() + part) return *lost;
  }
  return std::nullopt;
}

Tensor to_row_major(const Tensor& tensor, DType dtype) {
  Tensor dense = tensor;
  if (!tensor.is_row_major()) {
    dense = Tensor::allocate(tensor.dtype, tensor.shape);
    gather(tensor, 0, tensor.data.get(), dense.data.get());
  }
  if (dense.dtype == dtype && dense.is_aligned()) return dense;
  Tensor converted = Tensor::allocate(dtype, tensor.shape);
  convert(dense.dtype, dense.data.get(), dtype, converted.data.get(), element_count(tensor.shape));
  return converted;
}

}  // namespace netc
