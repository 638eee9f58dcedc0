#pragma once

#include "graph/op_def.h"

namespace netc {

/// Every built-in operator, family by family.
std::vector<OpDef> define_operators();

/// The same, defined once. It lacks `pretrained`, so a script that is resolved with it can open no file.
Catalogue catalogue();

}  // namespace netc
