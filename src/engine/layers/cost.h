#pragma once

// The methods that can compute a convolution, and the estimated cycles of each.

#include <vector>

#include "engine/layers/layer.h"
#include "engine/layers/method.h"
#include "engine/machine.h"

namespace netc::engine {

/// Where a network's weights come from each time that a tile needs them.
struct WeightTraffic {
  bool cached = true;  ///< They all stay in the second-level cache.
  double floats_per_cycle = 1;
};

struct Candidate {
  Method method;
  double cycles;
  Index extra_floats = 0;  ///< The memory that its weights take beyond a direct sum's.
};

/// With `lanes` in the lanes. The first is a direct sum.
std::vector<Candidate> candidates(const Machine& machine, const ConvShape& shape, ImageAxis lanes,
                                  const WeightTraffic& weights);

}  // namespace netc::engine
