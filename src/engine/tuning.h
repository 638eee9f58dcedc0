#pragma once

// Chooses the tile, and each layer's layout and algorithm, by estimated cycles. The estimates were calibrated on one
// processor, and depend on no measurement at run time: the same program and batch always get the same plan.

#include <map>

#include "engine/convolution.h"

namespace netc::engine {

/// Where weights come from each time a tile needs them.
struct WeightTraffic {
  bool cached = true;
  double floats_per_cycle = 1;
};

struct LayerChoice {
  ImageAxis lanes;
  bool may_round_more;  ///< Whether it may use the largest two-dimensional Winograd tiles.
};

struct Tuning {
  Index tile = 1;
  double tile_cycles = 0;
  WeightTraffic weights;
  std::map<ValueId, LayerChoice> layers;
};

/// `uses` counts each value's readers. Those with none are left out.
Tuning tune(const Program& program, const std::vector<int>& uses, Index batch, const kernels::Kernels& kernels);

Method best_method(const kernels::Kernels& kernels, const ConvShape& shape, const LayerChoice& choice,
                   const WeightTraffic& weights);

}  // namespace netc::engine
