#pragma once

#include "graph/draft.h"

namespace netc {

/// Infers shapes in both directions, from the ports, the operators and then any stored weights. Throws past a limit.
void infer_shapes(Draft& draft);

}  // namespace netc
