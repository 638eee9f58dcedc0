#pragma once

#include "engine/convolution.h"

namespace netc::engine {

/// A matrix of [phases * inputs, outputs] for each position of a tile.
const float* pack_winograd_filter(Planner& planner, const Convolution& conv, const WinogradShape& form,
                                  const Panels& matrix);

/// One pixel of the output, from the filter as it is stored. It is slow, and is for pixels near a NaN or an infinity.
void sum_directly(const kernels::Kernels& kernels, const Frame& frame, const Convolution& conv, Index sample, Index y,
                  Index x);

}  // namespace netc::engine
