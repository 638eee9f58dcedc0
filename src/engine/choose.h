#pragma once

// The second phase. It chooses the tile, and each layer's layout and methods, by estimated cycles. It reads no weights
// and measures nothing: the same program, batch and Machine always get the same schedule.

#include <optional>

#include "engine/fuse.h"
#include "engine/layers/cost.h"

namespace netc::engine {

struct LayerChoice {
  ImageAxis lanes = kChannels;  ///< See Convolution::lanes.
  std::vector<Method> methods;  ///< For each of Layer::parts.
  size_t absorbed = 0;          ///< The group's first epilogues, which the layer's own steps apply.
};

struct Schedule {
  Index tile = 1;  ///< The examples that go through the whole network together.
  double tile_cycles = 0;
  WeightTraffic weights;
  std::vector<LayerChoice> layers;  ///< For each group. Those of groups that are not layers are empty.
};

/// For tests, which must reach every method whatever the estimates say. Each holds wherever it is possible.
struct Overrides {
  std::optional<ImageAxis> lanes;
  std::optional<Method> method;
};

/// The tile that takes a batch through in the fewest cycles.
Index choose_tile(const Program& program, const std::vector<Group>& groups, Index batch, const Machine& machine,
                  const Overrides& overrides = {});

/// The batch has no say in the rest, so all batches that have one tile can share one plan.
Schedule choose(const Program& program, const std::vector<Group>& groups, Index tile, const Machine& machine,
                const Overrides& overrides = {});

}  // namespace netc::engine
