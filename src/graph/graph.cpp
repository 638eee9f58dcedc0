#include "graph/graph.h"

#include <algorithm>

namespace netc {

bool GraphTensor::resolved() const { return !shape.empty() && std::ranges::count(shape, kUnknown) == 0; }

bool Graph::fully_counted() const { return nodes.empty() ? ok() : std::ranges::all_of(nodes, &Node::lowered); }

std::optional<double> Graph::output_bytes(const Node& node) const {
  double total = 0;
  for (const Link& output : node.outputs) {
    const GraphTensor& tensor = tensors[output.tensor];
    if (!tensor.resolved()) return std::nullopt;
    double bytes = static_cast<double>(size_of(tensor.dtype)) / static_cast<double>(std::max<Index>(batch, 1));
    for (const Index extent : tensor.shape) bytes *= static_cast<double>(extent);
    total += bytes;
  }
  return total;
}

bool Graph::is_chain() const {
  if (inputs.size() != 1 || outputs.size() != 1) return false;
  TensorId previous = inputs[0].tensor;
  for (const Node& node : nodes) {
    if (node.inputs.size() != 1 || node.inputs[0].tensor != previous) return false;
    if (node.outputs.size() != 1 || node.outputs[0].name != "out") return false;
    previous = node.outputs[0].tensor;
  }
  return outputs[0].tensor == previous;
}

std::string Graph::extent_text(Index extent, int axis) const {
  if (axis > 0 || !symbolic_batch) return std::to_string(extent);
  return extent == 1 ? "B" : formatted("{}*B", extent);
}

std::string Graph::shape_text(TensorId tensor) const {
  const Shape& shape = tensors[tensor].shape;
  if (shape.empty()) return "?";
  std::string text;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    text.append(axis == 0 ? "[" : ", ").append(shape[axis] == kUnknown ? "?" : extent_text(shape[axis], axis));
  }
  return text + "]";
}

}  // namespace netc
