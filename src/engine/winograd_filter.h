#pragma once

#include "engine/convolution.h"

namespace netc::engine {

/// A matrix of [phases * inputs, outputs] for each position of a tile, with the outputs from `first_output` on.
const float* pack_winograd_filter(Planner& planner, const Convolution& conv, const WinogradShape& form,
                                  const Panels& matrix, Index first_output);

/// Sums one element of the output directly, from the filter as it is stored. It is slow, but stops at the first NaN.
void repair_output(const kernels::Kernels& kernels, const Frame& frame, const Convolution& conv,
                   const std::array<Index, 4>& at);

}  // namespace netc::engine
