#pragma once

#include "program/program.h"

namespace netc::engine {

/// The value of an unbatched instruction. Views of a weight share its memory; the rest is the evaluator's work.
Tensor fold(const Program& program, const WeightLoader& weights, ValueId value);

}  // namespace netc::engine
