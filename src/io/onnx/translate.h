#pragma once

#include "io/onnx/graph.h"
#include "program/program.h"

namespace netc::onnx {

/// The network with a dynamic batch, in standard operators. Ports and weights keep their dtypes, and the steps between
/// them are float32. `program` must outlive the result.
Graph translate(const Program& program, const WeightLoader& weights);

}  // namespace netc::onnx
