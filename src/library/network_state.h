#pragma once

#include <mutex>
#include <optional>

#include "engine/engine.h"
#include "library/internals.h"

namespace netc {

struct Network::State {
  /// What a network shares with those that `with_outputs` makes of it.
  struct Source {
    Source(ModelParts parts, const LoadOptions& options);

    Model model;
    std::optional<Index> batch;  ///< To tune for, if it is known before the first run.
    std::string isa;
    bool mixes_samples;
    std::mutex compiling;
  };

  State(std::shared_ptr<Source> from, std::vector<Port> further);
  State(ModelParts parts, const LoadOptions& options)
      : State(std::make_shared<Source>(std::move(parts), options), {}) {}

  /// The first call reads the weights and packs them for `batch`.
  const Engine& compiled(Index batch);
  /// Finds the faults that need no tensor data.
  void bind_weights() const;

  std::shared_ptr<Source> source;
  std::vector<Port> further_outputs;
  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
  std::optional<Engine> engine;
};

}  // namespace netc
