#include "graph/graph.h"

#include <algorithm>

namespace netc {

const OpDef* find_op(Catalogue catalogue, std::string_view name) {
  const auto found = std::ranges::find(catalogue, name, &OpDef::name);
  return found == catalogue.end() ? nullptr : &*found;
}

bool GraphTensor::resolved() const { return !shape.empty() && std::ranges::count(shape, kUnknown) == 0; }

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

std::string Graph::extent_text(TensorId tensor, int axis) const {
  const Index extent = tensors[tensor].shape[axis];
  if (extent == kUnknown) return "?";
  return axis == 0 ? batch_text(extent) : std::to_string(extent);
}

std::string Graph::batch_text(Index extent) const {
  if (!symbolic_batch) return std::to_string(extent);
  return extent == 1 ? "B" : formatted("{}*B", extent);
}

std::string Graph::shape_text(TensorId tensor) const {
  const int rank = static_cast<int>(tensors[tensor].shape.size());
  if (rank == 0) return "?";
  std::string text;
  for (int axis = 0; axis < rank; ++axis) text.append(axis == 0 ? "[" : ", ").append(extent_text(tensor, axis));
  return text + "]";
}

}  // namespace netc
