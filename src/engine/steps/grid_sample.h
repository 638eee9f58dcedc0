#pragma once

#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

View emit_grid_sample(Planner& planner, const prim::Sample& sample, const View& x, const View& grid);

}  // namespace netc::engine
