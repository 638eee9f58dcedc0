#pragma once

// Winograd's tiles err in proportion to all of a tile's inputs, so a large value can spoil outputs that do not read it.
// The guard is a step that finds the outputs which might have missed the promise, and sums those again directly.

#include "engine/layers/winograd.h"

namespace netc::engine {

/// What the error bound needs to know of a layer's weights. winograd_guard.cpp defines each.
struct FilterBounds {
  std::vector<float> typical, largest;  ///< For each input channel.
  double deficit;
  double coherence;
};
/// `filter` is the whole layer's.
const FilterBounds& measure_filter(WeightStore& store, const Filter& filter);

/// Whether ordinary data would pass. If not, as with many taps that are zero, the tiles would be work for nothing.
bool passes_ordinary_data(const FilterBounds& bounds, const ConvShape& shape, const WinogradShape& form);

void emit_winograd_guard(Planner& planner, const Convolution& conv, const WinogradShape& form,
                         const FilterBounds& bounds, const PanelFilter& direct);

}  // namespace netc::engine
