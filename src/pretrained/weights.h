#pragma once

#include <vector>

#include "graph/graph.h"
#include "io/weights_file.h"

namespace netc {

/// The weights that a network's `pretrained` nodes bring with them.
class PretrainedWeights {
 public:
  /// A node for which `given` has tensors does not open its checkpoint. `given` may be null.
  PretrainedWeights(const Graph& graph, const WeightsFile* given);

  /// Whether every weight of the network is here.
  [[nodiscard]] bool is_complete() const;
  /// Binds the rest to `given`.
  [[nodiscard]] WeightLoader with_file(const WeightsFile& given) const;
  /// Asks `rest` for the rest.
  [[nodiscard]] WeightLoader with(WeightLoader rest) const;
  void check_unchanged() const;

 private:
  const Graph* graph_;
  std::vector<WeightLoader> by_node_;
  std::vector<WeightsFile> files_;
};

}  // namespace netc
