#pragma once

// Fits a file with its maker's keys to the weights of a `pretrained` node.

#include <string>
#include <unordered_map>

#include "io/weights/weights_file.h"
#include "pretrained/families.h"

namespace netc::pretrained {

/// Fails, with E_PRETRAINED, if its key shows that PEFT saved it.
void refuse_if_in_adapter(const StoredTensor& tensor, const WeightsFile& file);

class PublishedKeys {
 public:
  /// `program` must outlive this.
  PublishedKeys(const Program& program, int node, Family family);

  /// Whether it has any of the node's weights under a published key.
  [[nodiscard]] bool are_in(const WeightsFile& file) const;
  /// The weight that `tensor` would be without some first parts of its key, or null.
  [[nodiscard]] const WeightDecl* behind_prefix(const StoredTensor& tensor) const;
  /// Fails for a file with two sets of the weights, such as a model's and its moving average's.
  void refuse_second_copy(const WeightsFile& file) const;
  /// The loader of the node's weights. Other heads' tensors are dropped, but one that is left over in a module that the
  /// node has is an error. So is a head that the file lacks: now if the node computes with it, else when exported.
  [[nodiscard]] WeightLoader bind(const WeightsFile& file) const;

 private:
  /// A published key as it would be in the maker's bare module: without wrappers, or the prefix that a head adds.
  [[nodiscard]] std::string bare_key(std::string_view key) const;
  void refuse_other_models(const WeightsFile& file) const;
  [[nodiscard]] WeightsFile with_ties_joined(WeightsFile file) const;
  [[nodiscard]] WeightsFile with_node_keys(const WeightsFile& file) const;
  [[nodiscard]] std::vector<StoredTensor> absent_heads(const WeightsFile& file) const;

  const Program& program_;
  int node_;
  Family family_;
  std::unordered_map<std::string, const WeightDecl*> weights_;  ///< By bare key.
};

}  // namespace netc::pretrained
