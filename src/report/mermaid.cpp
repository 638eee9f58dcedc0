#include "report/mermaid.h"

#include "base/wording.h"
#include "report/escape.h"

namespace netc {
namespace {

// Boxes go by number, since a node may be named like one of Mermaid's keywords, such as `end`.
std::string edge(const Graph& graph, TensorId id, std::string_view target) {
  const GraphTensor& tensor = graph.tensors[id];
  const std::string source = tensor.node < 0 ? formatted("in{}", tensor.port) : formatted("n{}", tensor.node);
  return formatted("  {} -->|\"{}\"| {}\n", source, mermaid_text(graph.shape_text(id)), target);
}

}  // namespace

std::string summary_mermaid(const Graph& graph, bool with_costs) {
  std::string text = "flowchart TD\n";
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    text += formatted("  in{}([\"{}\"])\n", i, mermaid_text(graph.inputs[i].name));
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    std::string label = formatted("{}: {}", mermaid_text(node.name), node.op->name);
    if (with_costs && node.costs.parameters + node.costs.macs > 0) {
      label +=
          formatted("<br/>{} parameters, {} MACs", abbreviated(node.costs.parameters), abbreviated(node.costs.macs));
    }
    text += formatted("  n{}[\"{}\"]\n", i, label);
    for (const Link& input : node.inputs) text += edge(graph, input.tensor, formatted("n{}", i));
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    text += formatted("  out{}([\"{}\"])\n", i, mermaid_text(graph.outputs[i].name));
    text += edge(graph, graph.outputs[i].tensor, formatted("out{}", i));
  }
  return text;
}

}  // namespace netc
