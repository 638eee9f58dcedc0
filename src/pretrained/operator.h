#pragma once

#include "graph/op_def.h"

namespace netc {

/// The built-in operators, and `pretrained`, which stands apart because it reads files.
Catalogue full_catalogue();

}  // namespace netc
