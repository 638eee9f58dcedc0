#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"
#include "io/weights/weights_file.h"

namespace netc {

/// Where each weight of a network comes from: the file that the user gave, or the checkpoint of a `pretrained` node.
class WeightSources {
 public:
  /// `given` may be null. If it has tensors for a `pretrained` node, under the network's keys or under the published
  /// ones, that node does not open its own. Both arguments must outlive this.
  WeightSources(const Graph& graph, const WeightsFile* given);

  /// `otherwise` is asked for a loader only if some weight is in no file, or if `init` replaces a checkpoint's.
  [[nodiscard]] WeightLoader loader(const std::function<WeightLoader()>& otherwise) const;

  /// Of the checkpoints.
  void check_unchanged() const;

 private:
  void bind_checkpoint(int node);
  [[nodiscard]] WeightLoader bind_given() const;

  const Graph* graph_;
  const WeightsFile* given_;           ///< Null once it has stood in for a checkpoint.
  std::vector<WeightLoader> by_node_;  ///< Null for a node that has no checkpoint bound.
  std::vector<WeightsFile> checkpoints_;
};

}  // namespace netc
