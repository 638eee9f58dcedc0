#pragma once

#include "graph/facts.h"

namespace netc {

/// The diagnostic, with notes that trace each of its claims back to a port or an argument. `node` is the one that met
/// the contradiction, or -1 if two declarations did.
Diagnostic explained(const Contradiction& contradiction, int node, const Facts& facts);

}  // namespace netc
