#pragma once

#include "engine/planner.h"

namespace netc::engine {

/// Converts a row-major view into another.
void emit_convert(Planner& planner, const View& from, DType from_type, const View& to, DType to_type);

/// Rounds rows of floats to bfloat16, two in the room of each float. A row of odd length is followed by a zero.
void round_to_pairs(const kernels::Kernels& kernels, const float* from, Index rows, Index length, float* to);

/// The same along one axis of a view, for Kernels::pair_product.
View emit_pairs(Planner& planner, const View& x, int axis);

}  // namespace netc::engine
