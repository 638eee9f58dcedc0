#pragma once

// A linear layer or a 1x1 convolution in two multiplications for every three terms: see kernels/triples.cpp.

#include "engine/layers/convolution.h"

namespace netc::engine {

bool suits_triples(const kernels::Kernels& kernels, const ConvShape& shape);

/// The output must be dense, with its channels last.
void emit_triples(Planner& planner, const Convolution& conv);

}  // namespace netc::engine
