#pragma once

#include <functional>

#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

/// `weight(i)` is operand i of the primitive, from 2 on.
View emit_route(Planner& planner, const prim::Route& route, const View& x, const View& logits,
                const std::function<Tensor(size_t)>& weight);

}  // namespace netc::engine
