#include "base/shape.h"

#include "base/diagnostic.h"

namespace netc {

Index checked_add(Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail(Code::Resource, "a size of {} + {} does not fit in 63 bits", a, b);
  return sum;
}

Index checked_multiply(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail(Code::Resource, "a size of {} x {} does not fit in 63 bits", a, b);
  return product;
}

Index element_count(const Shape& shape) {
  Index count = 1;
  for (const Index extent : shape) count = checked_multiply(count, extent);
  return count;
}

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = checked_multiply(strides[axis - 1], shape[axis - 1]);
  }
  return strides;
}

std::string to_string(const Shape& shape) { return "[" + join(shape, ", ") + "]"; }

}  // namespace netc
