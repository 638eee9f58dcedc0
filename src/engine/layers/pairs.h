#pragma once

// Some processors multiply two bfloat16 values in the time of one float. Two adjacent input channels also take a
// float's room, so a direct sum packs and walks them as if they were one channel.

#include "engine/layers/convolution.h"

namespace netc::engine {

bool suits_pairs(const kernels::Kernels& kernels, const ConvShape& shape);

/// With a pair as one input channel.
ConvShape paired(ConvShape shape);

/// The same convolution for Kernels::pair_product. It adds the step that rounds the input.
Convolution paired(Planner& planner, Convolution conv);

}  // namespace netc::engine
