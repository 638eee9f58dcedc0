#pragma once

#include "graph/draft.h"
#include "graph/operand.h"

namespace netc {

/// An operator with one input takes `current` by default, which is absent after a call with several results.
void bind_inputs(std::vector<Given>& given, std::optional<TensorId> current, const Signature& signature, Node& node);

}  // namespace netc
