#pragma once

#include <string>

#include "graph/graph.h"

namespace netc {

/// A picture of a graph, resolved or not, with bars for each node's share of the costs.
std::string summary_svg(const Graph& graph);

}  // namespace netc
