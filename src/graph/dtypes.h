#pragma once

#include "graph/draft.h"

namespace netc {

/// Gives every tensor its element type, and rejects those that a port cannot take.
void assign_dtypes(Draft& draft);

}  // namespace netc
