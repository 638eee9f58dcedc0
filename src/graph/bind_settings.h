#pragma once

#include "graph/draft.h"
#include "graph/operand.h"

namespace netc {

/// Reads `init`, `trainable` and `tie`. Whether their paths exist is known only after lowering.
void bind_settings(std::vector<Given>& given, Node& node, NodeDraft& draft);

}  // namespace netc
