#pragma once

// The estimated cycles of one convolution, on a core that does two vector multiply-adds and two loads in a cycle.

#include "engine/layers/convolution.h"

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

/// The cheapest way to run one convolution, with what `choice` puts in the lanes.
Method best_method(const kernels::Kernels& kernels, const ConvShape& shape, const LayerChoice& choice,
                   const WeightTraffic& weights);

}  // namespace netc::engine
