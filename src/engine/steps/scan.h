#pragma once

#include "engine/planner.h"

namespace netc::engine {

View emit_scan(Planner& planner, const std::vector<View>& operands);

}  // namespace netc::engine
