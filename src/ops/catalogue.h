#pragma once

#include "graph/op_def.h"

namespace netc {

/// Every built-in operator, family by family.
std::vector<OpDef> define_operators();

/// The same, defined once.
Catalogue catalogue();

}  // namespace netc
