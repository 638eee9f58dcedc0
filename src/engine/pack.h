#pragma once

// The third phase. It loads each layer's weights, folds its affine epilogues into them, and puts them in the store in
// the format of the method that was chosen.

#include <variant>

#include "engine/choose.h"
#include "engine/constants.h"
#include "engine/layers/winograd_guard.h"
#include "engine/steps/route.h"

namespace netc::engine {

struct GuardedWinogradFilter {
  WinogradShape form;
  const WinogradFilter* tiles;
  const FilterBounds* bounds;
  const PanelFilter* direct;
};

using PackedFilter =
    std::variant<const PanelFilter*, const DepthwiseFilter*, const BalancedFilter*, GuardedWinogradFilter>;

struct PackedLayer {
  std::vector<PackedFilter> filters;  ///< For each of Layer::parts.
  const float* bias;
};

/// The Tensor is a table to look rows up in.
using PackedGroup = std::variant<std::monostate, PackedLayer, Experts, Tensor>;

/// One entry for each group. This is the first phase to see the weights' values. Where those would send Winograd's
/// tiles to their fallback on any data, it changes the schedule to a direct sum, unless a test has `forced` the method.
std::vector<PackedGroup> pack(const Program& program, const std::vector<Group>& groups, Schedule& schedule,
                              const Constants& constants, const Machine& machine, WeightStore& store,
                              bool forced = false);

}  // namespace netc::engine
