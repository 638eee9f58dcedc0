#pragma once

#include "engine/planner.h"

namespace netc::engine {

/// Converts a row-major view into another.
void emit_convert(Planner& planner, const View& from, DType from_type, const View& to, DType to_type);

}  // namespace netc::engine
