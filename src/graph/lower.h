#pragma once

#include "graph/draft.h"

namespace netc {

/// Builds the program and counts its costs, and applies `tie`, `init` and `trainable` to its weights. It goes node by
/// node, so that a graph with mistakes still has the weights and costs of its sound nodes. Throws past a limit.
void lower(Draft& draft);

}  // namespace netc
