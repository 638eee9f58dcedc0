#pragma once

// Values that are put together from parts of others.

#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

View emit_concat(Planner& planner, const std::vector<View>& operands, int axis, const Shape& result);
View emit_pad(Planner& planner, const prim::Pad& pad, const View& x, const Shape& result);
/// Nearest upsampling of an image.
View emit_repeat(Planner& planner, const View& x, prim::Pair repeats, const Shape& result);

}  // namespace netc::engine
