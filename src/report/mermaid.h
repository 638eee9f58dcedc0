#pragma once

#include <string>

#include "graph/graph.h"

namespace netc {

/// A flowchart of a graph, resolved or not.
std::string summary_mermaid(const Graph& graph, bool with_costs);

}  // namespace netc
