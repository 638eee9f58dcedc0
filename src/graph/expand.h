#pragma once

#include "graph/draft.h"

namespace netc {

/// Runs a script: loops unroll, macros expand, each call of an operator becomes a node, and the outputs are selected.
/// Throws past a limit.
void expand(Draft& draft, const SyntaxTree& tree);

}  // namespace netc
