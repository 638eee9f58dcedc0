#pragma once

#include <string>

#include "engine/choose.h"

namespace netc::engine {

/// What the first two phases decided, a line for each group. docs/engine.md walks through an example.
std::string describe(const Program& program, const std::vector<Group>& groups, const Schedule& schedule);

}  // namespace netc::engine
