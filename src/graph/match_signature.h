#pragma once

#include "graph/facts.h"

namespace netc {

/// States what the node's OpDef::shape implies of its ports' ranks and extents, and of the arguments bound to them.
void match_signature(Facts& facts, int node);

}  // namespace netc
