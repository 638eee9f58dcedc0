#pragma once

// A graph, resolved or not, in each form of `netc summarize` but JSON.

#include <optional>
#include <string>

#include "graph/graph.h"

namespace netc {

/// The sum over the nodes that were lowered.
Costs known_costs(const Graph& graph);

/// The bytes of each node's weights, buffers included and tied tensors once.
std::vector<double> weight_bytes(const Graph& graph);

/// The bytes of a node's results, for one example. Nothing while a shape is open.
std::optional<double> output_bytes(const Graph& graph, const Node& node);

/// "conv(16, kernel_size=3)": without defaults, and without the widths that merely follow from the node's inputs.
std::string call_text(const Node& node);

/// "input:x" or "node:n0/out"
std::string source_of(const Graph& graph, TensorId id);

/// "[B, 32] -> [B, 10]"
std::string signature(const Graph& graph);

std::string summary_text(const Graph& graph, bool with_costs);
std::string summary_markdown(const Graph& graph, bool with_costs);
std::string summary_mermaid(const Graph& graph, bool with_costs);
std::string summary_svg(const Graph& graph);

}  // namespace netc
