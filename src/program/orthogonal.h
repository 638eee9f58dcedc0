#pragma once

#include <span>

#include "base/index.h"
#include "program/random.h"

namespace netc {

/// Fills a row-major matrix with orthogonal rows of length `gain`, or such columns if it is tall. The draw is uniform
/// over those matrices, as PyTorch's sign-corrected QR is. A large one uses every core.
void draw_orthogonal(Random& random, std::span<float> values, Index rows, float gain);

}  // namespace netc
