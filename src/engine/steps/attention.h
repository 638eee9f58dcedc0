#pragma once

#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

/// The operands are as the primitives list them.
View emit_attention(Planner& planner, const prim::Attention& attention, const std::vector<View>& operands);

}  // namespace netc::engine
