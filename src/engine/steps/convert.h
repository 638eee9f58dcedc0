#pragma once

#include "engine/planner.h"

namespace netc::engine {

/// Converts a dense view into another with the same layout.
void emit_convert(Planner& planner, const View& from, const View& to);
/// The view itself if it has this type, or else a converted copy.
View converted(Planner& planner, const View& view, DType dtype);

/// Rounds rows of floats to bfloat16, two in the room of each float. A row of odd length is followed by a zero.
void round_to_bfloat16_pairs(const kernels::Kernels& kernels, const float* from, Index rows, Index length, float* to);

/// The same along one axis of a view, for Kernels::bfloat16_dot_product.
View emit_bfloat16_pairs(Planner& planner, const View& x, int axis);

}  // namespace netc::engine
