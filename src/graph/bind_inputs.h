#pragma once

#include "graph/graph.h"
#include "graph/operand.h"
#include "graph/signature.h"

namespace netc {

/// An operator with one input takes `current` by default, which is absent after a call with several results.
/// Returns whether it did.
bool bind_inputs(std::vector<Given>& given, std::optional<TensorId> current, const Signature& signature, Node& node);

}  // namespace netc
