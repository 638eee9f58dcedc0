#pragma once

#include "engine/plan.h"

namespace netc::engine {

/// Gives each buffer of the arena its offset. One that is no longer read gives its room to later ones.
void lay_out_arena(Plan& plan);

}  // namespace netc::engine
