#pragma once

// The key rules that an error offers. People paste them, so a rule is offered only if it is the one way to make the
// file fit, and only after it has been tried. No rule ever drops a tensor: only the model's author knows that one
// plays no part.

#include "io/weights/mismatch.h"
#include "program/program.h"

namespace netc {

Remedies advise_on_rules(const WeightsFile& weights, const Program& program, const Mismatch& mismatch);

}  // namespace netc
