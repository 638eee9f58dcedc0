#pragma once

// A script, its ports and its weights, brought together: what every command starts from.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/resolve.h"
#include "io/arrays/array_file.h"
#include "model/ports.h"
#include "model/request.h"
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

class Model {
 public:
  /// Reads the script and the headers of the input files, and resolves the one against the others.
  explicit Model(ModelRequest request);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  [[nodiscard]] const std::shared_ptr<const Script>& script() const { return script_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Program& program() const { return graph_.program; }

  /// One for each of Program::inputs, or null where no file was given. Each has its port's shape, with k * B rows.
  [[nodiscard]] const std::vector<std::shared_ptr<ArrayReader>>& input_data() const { return ports_.data; }

  /// B, from the data or else from a concrete shape.
  [[nodiscard]] std::optional<Index> batch() const;

  /// Each file that `--output` names, once.
  [[nodiscard]] const std::vector<Destination>& destinations() const { return ports_.destinations; }

  /// The file of `--weights`, else the one beside the script, with the rules applied. Null if there is none.
  const WeightsFile* weights_file();

  /// Binds that file, or else draws from the seed. It reads no data yet. The model must outlive the result.
  WeightLoader load_weights();

  /// Call it once the weights have been read: it fails if their file changed meanwhile.
  void check_weights_unchanged() const;

 private:
  void resolve_graph();
  const WeightsFile* open_weights_once();
  [[nodiscard]] WeightLoader draw_weights() const;

  ModelRequest request_;
  std::shared_ptr<const Script> script_;
  Ports ports_;
  Graph graph_;
  bool looked_for_weights_ = false;
  std::optional<WeightsFile> weights_;
  std::optional<WeightSources> sources_;
};

}  // namespace netc
