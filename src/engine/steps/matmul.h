#pragma once

#include "engine/planner.h"

namespace netc::engine {

View emit_matmul(Planner& planner, const View& a, const View& b, DType dtype);

}  // namespace netc::engine
