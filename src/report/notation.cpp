#include "report/notation.h"

namespace netc {
namespace {

std::string side_text(const Graph& graph, const std::vector<Link>& ports, std::string_view default_name) {
  if (ports.empty()) return "?";
  if (ports.size() == 1 && ports[0].name == default_name) return graph.shape_text(ports[0].tensor);
  return join(ports, ", ", [&](const Link& port) { return port.name + "=" + graph.shape_text(port.tensor); });
}

}  // namespace

std::string call_text(const Node& node) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < node.values.size(); ++i) {
    const Arg& arg = node.op->args[i];
    ArgValue value = node.values[i];
    const bool is_implied = arg.follows_from_inputs() || arg.name == kInputCount;
    if (is_implied || (arg.presence == Arg::Defaulted && value == arg.default_value())) continue;
    const auto* pair = arg.kind == Arg::Pair ? std::get_if<std::vector<Index>>(&value) : nullptr;
    if (pair != nullptr && pair->front() == pair->back()) value = Index{pair->front()};
    const bool needs_no_name = arg.is_positional && parts.size() == i && arg.presence != Arg::Defaulted;
    parts.push_back(needs_no_name ? to_string(value) : formatted("{}={}", arg.name, to_string(value)));
  }
  return formatted("{}({})", node.op->name, join(parts, ", "));
}

std::string source_text(const Graph& graph, TensorId id) {
  const GraphTensor& tensor = graph.tensors[id];
  if (tensor.node < 0) return "input:" + graph.inputs[tensor.port].name;
  const Node& node = graph.nodes[tensor.node];
  return formatted("node:{}/{}", node.name, node.outputs[tensor.port].name);
}

std::string ports_text(const Graph& graph) {
  return side_text(graph, graph.inputs, kDefaultInput) + " -> " + side_text(graph, graph.outputs, kDefaultOutput);
}

}  // namespace netc
