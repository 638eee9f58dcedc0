#pragma once

// Chooses the tile, and each layer's layout and algorithm, by estimated cycles. The estimates were calibrated on one
// processor, and depend on no measurement at run time: the same program and batch always get the same plan.

#include <map>

#include "engine/layers/cost.h"

namespace netc::engine {

struct Tuning {
  Index tile = 1;
  double tile_cycles = 0;
  WeightTraffic weights;
  std::map<ValueId, LayerChoice> layers;
};

/// `uses` counts each value's readers. Those with none are left out.
Tuning tune(const Program& program, const std::vector<int>& uses, Index batch, const kernels::Kernels& kernels);

}  // namespace netc::engine
