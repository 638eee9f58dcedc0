#pragma once

// Tensors that mean something only together. Weight normalisation stores a weight as a length and a direction;
// quantisation as integers and a scale; pruning as values and a mask; LoRA as a base and two factors. Binding one of
// them alone would run another model than the one that was saved.

#include <span>
#include <vector>

#include "base/diagnostic.h"
#include "io/weights/weights_file.h"

namespace netc {

/// Folds each length and direction into their weight. Marks what is useless without its scale or mask, so that no key
/// rule can get it bound.
void join_companions(WeightsFile& weights);

/// A diagnostic for each kind of companion among the `unused` tensors of `weights`, with the way to merge it.
std::vector<Diagnostic> explain_companions(const WeightsFile& weights, std::span<const StoredTensor* const> unused);

}  // namespace netc
