#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fork.h"
#include "engine/weight_store.h"
#include "library/internals.h"
#include "model/model_source.h"

namespace netc {

/// The weights of all models that declare the same ones.
struct BoundWeights {
  std::shared_ptr<Model> model;  ///< The loader reads its program.
  WeightLoader load;
  engine::SharedWeights packed;
};

/// What a network shares with those that `with_outputs` makes of it. Hold `planning` to use anything that is not const.
class NetworkSource {
 public:
  NetworkSource(ModelParts parts, std::optional<DeclaredPorts> ports, const LoadOptions& options);

  // These four are for a network that is not pinned.

  /// Reads the weights, and finds what faults it can without a call's shapes.
  void read_weights();
  /// See Network::prepare.
  void pack_ahead();
  std::shared_ptr<BoundWeights> weights_for(const std::shared_ptr<Model>& model);
  /// False for those of a size that the weights' shapes depend on, which go with its plans.
  [[nodiscard]] bool are_usual(const BoundWeights& weights) const { return &weights == first_bound_.get(); }

  /// The declared model's count, or else the one that the trial models agree on.
  Index parameters();

  const bool is_pinned;  ///< To one plan, for which the weights stream from their files. No copy of them is kept.
  const std::string isa;
  ModelSource models;
  const std::optional<Index> batch;  ///< The one that is pinned, or that the declared shapes have.
  ForkSafeMutex planning;

 private:
  std::vector<std::weak_ptr<BoundWeights>> bound_;
  std::shared_ptr<BoundWeights> first_bound_;  // Nearly always the only ones.
  std::vector<engine::WeightStore> packed_ahead_;
  bool has_read_ = false;
};

}  // namespace netc
