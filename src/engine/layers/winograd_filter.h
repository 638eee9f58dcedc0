#pragma once

#include "engine/layers/winograd_shape.h"

namespace netc::engine {

/// A matrix of [phases * inputs, outputs] for each position of a tile, with the outputs from `first_output` on.
const float* pack_winograd_filter(Planner& planner, const Convolution& conv, const WinogradShape& form,
                                  const Panels& matrix, Index first_output);

}  // namespace netc::engine
