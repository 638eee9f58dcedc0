#pragma once

#include "engine/steps/elementwise.h"

namespace netc::engine {

View emit_reduce(Planner& planner, const prim::Reduce& how, const View& x);

/// Emits the statistics, and leaves applying them to the chain, which the affine terms and an activation may join.
Chain emit_normalize(Planner& planner, const prim::Normalize& normalize, const View& x);

}  // namespace netc::engine
