#include "program/array.h"

namespace netc {

Array to_array(const Tensor& tensor) {
  const Tensor dense = to_row_major(tensor, tensor.dtype);
  Array array{tensor.shape, std::vector<double>(element_count(tensor.shape))};
  convert(dense.dtype, dense.data.get(), DType::Float64, array.values.data(), std::ssize(array.values));
  return array;
}

Tensor to_tensor(const Array& array, DType dtype) {
  Tensor tensor = Tensor::allocate(dtype, array.shape);
  convert(DType::Float64, array.values.data(), dtype, tensor.data.get(), std::ssize(array.values));
  return tensor;
}

}  // namespace netc
