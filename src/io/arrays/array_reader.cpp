#include "io/arrays/array_reader.h"

#include <algorithm>
#include <cstring>

#include "base/element_size.h"

namespace netc {
namespace {

constexpr Index kBlock = 16384;  // Elements converted at a time, so that they stay in cache.

void swap_bytes(std::byte* elements, Index count, DType dtype) {
  visit_size(dtype, [=](auto size) {
    for (std::byte* element = elements; element != elements + count * size; element += size) {
      if constexpr (size > 8) {
        std::reverse(element, element + size);
      } else {
        std::uint64_t bits = 0;
        std::memcpy(&bits, element, size);
        bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        std::memcpy(element, &bits, size);
      }
    }
  });
}

}  // namespace

ArrayReader::ArrayReader(std::shared_ptr<ByteSource> source)
    : source_(std::move(source)), header_(read_npy_header(*source_)) {
  for (size_t axis = 1; axis < shape().size(); ++axis) row_elements_ *= shape()[axis];
  header_.column_major &= shape().size() > 1;
}

void ArrayReader::read(Index rows, DType dtype, void* target) {
  const bool direct = dtype == header_.dtype && dtype != DType::Bool;  // A bool's byte may be any number.
  const Index count = rows * row_elements_;
  const Index step = direct || header_.column_major ? count : std::min(count, kBlock);
  if (!direct) scratch_.resize(step * size_of(header_.dtype));
  for (Index done = 0; done < count; done += step) {
    const Index part = std::min(step, count - done);
    std::byte* const out = static_cast<std::byte*>(target) + done * size_of(dtype);
    read_stored(next_row_ * row_elements_ + done, part, direct ? out : scratch_.data());
    if (direct) continue;
    if (const auto lost = convert_by_value(header_.dtype, scratch_.data(), dtype, out, part)) {
      source_->origin.fail("the value {} cannot be taken as {}", *lost, name_of(dtype));
    }
  }
  next_row_ += rows;
}

void ArrayReader::read_stored(Index first, Index count, std::byte* target) {
  const Index size = size_of(dtype());
  if (header_.column_major) {
    if (!column_major_) column_major_.emplace(source_, header_);
    column_major_->read(first / row_elements_, count / row_elements_, target);
  } else if (source_->read_at(header_.data_start + first * size, target, count * size) < count * size) {
    source_->origin.fail("the data ends early: the header promises {}", to_string(shape()));
  }
  if (header_.big_endian) swap_bytes(target, count, dtype());
}

void ArrayReader::finish() {
  require_end_of_array(*source_, header_);
  source_->verify();
}

Tensor ArrayReader::read_all() {
  const Index bytes = byte_size(shape(), dtype());
  Bytes data = source_->view(header_.data_start, bytes);
  if (header_.big_endian) {
    const Bytes copy = allocate_bytes(bytes);
    std::copy_n(data.get(), bytes, copy.get());
    swap_bytes(copy.get(), element_count(shape()), dtype());
    data = copy;
  }
  Strides strides = header_.column_major ? column_major_strides(shape()) : row_major_strides(shape());
  return {dtype(), shape(), std::move(strides), std::move(data)};
}

}  // namespace netc
