#pragma once

#include <span>
#include <vector>

#include "base/tensor.h"

namespace netc {

/// A value in the evaluator: float64 and row-major, with a concrete batch.
struct Array {
  Shape shape;
  std::vector<double> values;
};

using Operands = std::span<const Array* const>;

Array to_array(const Tensor& tensor);
Tensor to_tensor(const Array& array, DType dtype);

}  // namespace netc
