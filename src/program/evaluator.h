#pragma once

// The meaning of each primitive, in plain float64 loops: the reference for the kernels, and the constant folder.

#include <span>
#include <vector>

#include "program/array.h"
#include "program/program.h"

namespace netc {

/// One instruction other than an Input or a Weight, at B = `batch`.
Array evaluate(const Instruction& instruction, Operands operands, Index batch);

/// The program's outputs.
std::vector<Array> evaluate(const Program& program, const WeightLoader& weights, std::span<const Array> inputs);

}  // namespace netc
