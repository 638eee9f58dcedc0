#pragma once

#include <array>

#include "engine/layers/convolution.h"

namespace netc::engine {

/// Sums one element of the output directly, from the filter as it is stored. It is slow, but stops at the first NaN.
void repair_output(const kernels::Kernels& kernels, const Frame& frame, const Convolution& conv,
                   const std::array<Index, 4>& at);

}  // namespace netc::engine
