#pragma once

// The engine slices, permutes and joins only float32. So values of other types make those moves as float32, which is
// exact for bools, for whatever was a float before, and for integers up to 2^24. Larger ones are refused.

#include <optional>
#include <vector>

#include "program/program.h"

namespace netc {

/// The program with a cast on each side of every such move. Nothing if it has none.
std::optional<Program> with_moves_in_float32(const Program& program);

/// The inputs whose integers make such a move.
std::vector<int> moved_integer_inputs(const Program& program);

/// Fails with E_DATA if float32 lacks one of the values of such an input.
void require_exact_in_float32(const Port& input, DType dtype, const void* values, Index count);

}  // namespace netc
