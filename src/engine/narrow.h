#pragma once

#include <optional>

#include "program/program.h"

namespace netc::engine {

/// Where only a slice of a value is ever read, such as a transformer's first or last token, the position-wise work that
/// leads to it is done for that slice alone. Nothing, if there is no such work.
std::optional<Program> narrow_to_slices(const Program& program);

}  // namespace netc::engine
