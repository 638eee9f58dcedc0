#pragma once

// How every format spells the parts of a graph.

#include <string>

#include "graph/graph.h"

namespace netc {

/// "conv(16, kernel_size=3)": without defaults, and without the widths that merely follow from the node's inputs.
std::string call_text(const Node& node);

/// "input:x" or "node:n0/out"
std::string source_text(const Graph& graph, TensorId id);

/// "[B, 32] -> [B, 10]"
std::string ports_text(const Graph& graph);

}  // namespace netc
