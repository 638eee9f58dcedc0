#pragma once

#include "graph/draft.h"

namespace netc {

/// Finds the nodes that others are tied to and puts them first, and rejects what does not reach an output.
void check_wiring(Draft& draft);

}  // namespace netc
