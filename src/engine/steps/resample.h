#pragma once

#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

View emit_pool(Planner& planner, const prim::Pool& pool, const View& x, const Shape& result);
View emit_resize(Planner& planner, const prim::Sample& sample, const View& x, const Shape& result);
}  // namespace netc::engine
