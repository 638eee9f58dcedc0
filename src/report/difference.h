#pragma once

// What changed between two resolved graphs.

#include <string>
#include <vector>

#include "graph/graph.h"

namespace netc {

/// An absent side is empty.
struct FieldChange {
  std::string field;
  std::string before;
  std::string after;
};

/// A node that was added, removed or changed. It points into the graphs.
struct NodeChange {
  const Node* before = nullptr;
  const Node* after = nullptr;
  std::vector<FieldChange> fields;  ///< If it has both.
};

struct Difference {
  const Graph& before;
  const Graph& after;
  std::vector<FieldChange> ports;  ///< With the network's dtype.
  std::vector<NodeChange> nodes;   ///< In the order of the scripts.

  [[nodiscard]] bool empty() const { return ports.empty() && nodes.empty(); }
};

/// A node through which only other shapes now flow has not changed; one whose arguments, weights or wiring differ has.
Difference compare_graphs(const Graph& before, const Graph& after);

}  // namespace netc
