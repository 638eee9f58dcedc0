#pragma once

#include "graph/draft.h"

namespace netc {

/// Checks the contract's ports, and makes the inputs the graph's first tensors.
void declare_ports(Draft& draft);

}  // namespace netc
