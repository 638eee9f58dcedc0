#pragma once

// A Model has fixed shapes. A script whose ports have named sizes stands for many, and this makes them.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/weights/kept_weights.h"
#include "model/ports.h"
#include "pretrained/checkpoint.h"

namespace netc {

/// One thread at a time may use it, or any of its models' weights.
class ModelSource {
 public:
  /// Resolves the script at its declared shapes. With `ports` it can make further models, so an input's shape may stay
  /// open, and no file is read twice. Without, it is just that one model, whose weights stream from their files.
  ModelSource(ModelParts parts, std::optional<DeclaredPorts> ports);
  ModelSource(const ModelSource&) = delete;
  ModelSource& operator=(const ModelSource&) = delete;

  /// Whether some input's shape waits for data.
  [[nodiscard]] bool is_open() const { return open_.has_value(); }
  /// At the declared shapes, as far as it could be resolved.
  [[nodiscard]] const Graph& graph() const { return open_ ? *open_->graph : declared_->graph(); }
  /// If it is open, this is a Failure that says what is missing.
  [[nodiscard]] const std::shared_ptr<Model>& declared() const;

  /// Holds the shapes of one call's inputs to the declared ones. A mismatch is a Failure with E_DATA.
  [[nodiscard]] ModelShapes settle(std::span<const Shape> inputs) const;
  std::shared_ptr<Model> resolve(ModelShapes shapes);
  /// Models at a few values of the inputs' named sizes, from small to large, to learn what does not depend on those.
  /// There are none unless at least two resolve, and all of them have the same weights.
  std::vector<std::shared_ptr<Model>> trial_models();

  /// Whether there is a file, a checkpoint or a seed.
  bool has_weights();
  /// Model::load_weights, for one of its models.
  WeightLoader load_weights(Model& model);
  /// Reads the given file, and each checkpoint that is or may be needed.
  void read_weights();

 private:
  const KeptWeights* given_weights();

  ModelParts parts_;
  std::optional<DeclaredPorts> ports_;
  std::function<std::optional<WeightsFile>()> open_given_;  ///< Until it has been called.
  std::optional<KeptWeights> given_;
  pretrained::CheckpointCache checkpoints_;
  std::shared_ptr<Model> declared_;
  std::optional<ScriptFailure> open_;
};

/// Whether one loader serves both. A size that a weight's shape depends on makes a different network for each value.
bool have_same_weights(const Program& a, const Program& b);

}  // namespace netc
