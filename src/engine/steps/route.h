#pragma once

#include <array>

#include "engine/layers/filter.h"
#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

/// One layer of one expert.
struct ExpertLayer {
  enum Role : std::uint8_t { Up, Down, Gate };  ///< In the order of prim::Route's operands.

  const PanelFilter* filter;
  const float* bias;
};
/// By role, then expert.
using Experts = std::array<std::vector<ExpertLayer>, 3>;

View emit_route(Planner& planner, const prim::Route& route, const View& x, const View& logits, const Experts& experts);

}  // namespace netc::engine
