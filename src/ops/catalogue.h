#pragma once

#include "graph/op_def.h"

namespace netc {

/// Every built-in operator, family by family.
Catalogue catalogue();

}  // namespace netc
