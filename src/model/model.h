#pragma once

// A script, its ports and its weights, brought together: what every command starts from.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/resolve.h"
#include "pretrained/weights.h"

namespace netc {

/// Mistakes in a script, with the text that their spans refer to.
struct ScriptFailure : Failure {
  explicit ScriptFailure(std::vector<Diagnostic> all, std::shared_ptr<const Script> source = {},
                         std::shared_ptr<const Graph> partial = {})
      : Failure(std::move(all)), script(std::move(source)), graph(std::move(partial)) {}

  std::shared_ptr<const Script> script;
  std::shared_ptr<const Graph> graph;  ///< As far as it was resolved. Null if a contract left nothing to resolve.
};

struct ModelShapes {
  Contract contract;
  std::optional<Index> rows;       ///< What B stands for, if data or a concrete shape says.
  bool batch_is_declared = false;  ///< If not, the batch is symbolic only by default.
};

struct ModelWeights {
  std::function<std::optional<WeightsFile>()> open;  ///< Nothing if there are no stored weights.
  bool are_named = false;             ///< The user chose them, so they must fit even a network with none.
  std::optional<std::uint64_t> seed;  ///< For fresh ones, if none are stored.
  std::string how_to_give;            ///< The advice when there is neither.
};

struct ModelParts {
  std::shared_ptr<const Script> script;
  ModelShapes shapes;
  ModelWeights weights;
};

class Model {
 public:
  /// Resolves the script against the shapes.
  explicit Model(ModelParts parts);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  [[nodiscard]] const std::shared_ptr<const Script>& script() const { return parts_.script; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Program& program() const { return graph_.program; }
  [[nodiscard]] const Contract& contract() const { return parts_.shapes.contract; }

  /// The same script and weights, with other ports.
  Graph resolve_with(Contract contract);

  /// B, from the data or else from a concrete shape.
  [[nodiscard]] std::optional<Index> batch() const;

  /// The stored weights, with the rules applied. Null if there are none.
  const WeightsFile* weights_file();

  /// Opens every file of weights and matches it to the network, or else checks that there is a seed. It reads no data.
  void bind_weights();
  /// The same, if that has not been done. The model must outlive the result.
  WeightLoader load_weights();

  /// Call it once the weights have been read, and after any other files are verified: it fails if they changed.
  void check_weights_unchanged() const;

 private:
  const WeightsFile* open_weights_once();
  [[nodiscard]] WeightLoader draw_weights() const;
  std::optional<Diagnostic> blame_channels_last();

  ModelParts parts_;
  Graph graph_;
  bool looked_for_weights_ = false;
  std::optional<WeightsFile> weights_;
  std::optional<WeightSources> sources_;
  WeightLoader bound_;  ///< From `bind_weights` until `load_weights`.
};

/// Replaces B on every port.
void fix_batch(Contract& contract, Index rows);

/// [B, C, H, W], if `shape` could be images that are stored as [B, H, W, C]: grey, with colours, or with alpha.
std::optional<Shape> channels_first(const Shape& shape);
inline constexpr std::string_view kChannelsFirstAdvice =
    "an image's channels come first, as in [B, 3, H, W]: save images that have them last as `x.transpose(0, 3, 1, 2)`";

}  // namespace netc
