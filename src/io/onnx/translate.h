#pragma once

#include "io/onnx/formulas.h"
#include "io/onnx/graph.h"
#include "program/program.h"

namespace netc::onnx {

/// The network with a dynamic batch and the extents of `formulas`, in standard operators. Ports and weights keep their
/// dtypes, and the steps between them are float32. `program` must outlive the result.
Graph translate(const Program& program, Formulas formulas, const WeightLoader& weights);

}  // namespace netc::onnx
