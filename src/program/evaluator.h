#pragma once

// The meaning of each primitive, in plain float64 loops: the reference for the kernels, and the constant folder.

#include <span>
#include <vector>

#include "program/program.h"

namespace netc {

/// Row-major, with a concrete batch.
struct Array {
  Shape shape;
  std::vector<double> values;
};

Array to_array(const Tensor& tensor);
Tensor to_tensor(const Array& array, DType dtype);

double apply(const prim::Map& map, double x, double y = 0, double z = 0);

/// One instruction other than an Input or a Weight, at B = `batch`.
Array evaluate(const Instruction& instruction, std::span<const Array* const> operands, Index batch);

/// The program's outputs.
std::vector<Array> evaluate(const Program& program, const WeightLoader& weights, std::span<const Array> inputs);

}  // namespace netc
