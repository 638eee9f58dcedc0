#pragma once

// A graph, resolved or not, as a table of its nodes.

#include <string>

#include "graph/graph.h"

namespace netc {

std::string summary_text(const Graph& graph, bool with_costs);
std::string summary_markdown(const Graph& graph, bool with_costs);

}  // namespace netc
