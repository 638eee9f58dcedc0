#pragma once

#include <string>

#include "graph/resolve.h"
#include "ops/catalogue.h"

namespace netc {

constexpr Index B = kSymbolicBatch;

inline Graph graph_of(std::string_view text, const Contract& contract) {
  return resolve(read_script("m.net", text, catalogue()), contract, catalogue());
}

inline Graph graph_of(std::string_view text, const Shape& input = {B, 6}, const Shape& output = {}) {
  return graph_of(text, Contract{{{.shape = input}}, {{.shape = output}}});
}

/// "E_NAME:2 E_ARGUMENT:3", with each one's line.
inline std::string errors_of(const Graph& graph) {
  return join(graph.diagnostics, " ",
              [](const Diagnostic& each) { return formatted("{}:{}", name_of(each.code), each.span.line); });
}

/// What `describe` says of each node, or else the errors.
template <class Describe>
std::string nodes_of(const Graph& graph, Describe describe) {
  return graph.ok() ? join(graph.nodes, " ", describe) : errors_of(graph);
}

inline std::string names_of(const Graph& graph) {
  return nodes_of(graph, [](const Node& node) { return node.name; });
}

/// Of each node's first result.
inline std::string shapes_of(const Graph& graph) {
  return nodes_of(graph, [&](const Node& node) { return graph.shape_text(node.outputs[0].tensor); });
}

}  // namespace netc
