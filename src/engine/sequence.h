#pragma once

// The primitives that multiply one computed value by another.

#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

View emit_matmul(Planner& planner, const View& a, const View& b);

/// The operands are as the primitives list them.
View emit_attention(Planner& planner, const prim::Attention& attention, const std::vector<View>& operands);
View emit_scan(Planner& planner, const std::vector<View>& operands);

}  // namespace netc::engine
