#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace netc {

/// The results of a node, named `node`, or `node.port` if it has several.
std::vector<Port> results_of(const Graph& graph, const Node& node);

/// What a user's name for a value stands for: a node's result, else an output, else an input. A node also answers to
/// the names that a forward hook in PyTorch finds it by.
class ValueNames {
 public:
  explicit ValueNames(const Graph& graph);

  /// The value, under its own name. An unknown one is a Failure with E_DATA, blamed on the file at `path`, if any.
  [[nodiscard]] const Port& at(const std::string& name, const std::string& path = {}) const;

 private:
  void add(const std::vector<Port>& ports);

  std::unordered_map<std::string, Port> ports_;
  std::vector<std::string> own_names_;
};

}  // namespace netc
