#pragma once

#include "graph/draft.h"
#include "graph/operand.h"

namespace netc {

/// All that is left of a call once its name, settings and inputs are taken. Policies and defaults fill in the rest.
void bind_arguments(std::vector<Given>& given, Node& node, NodeDraft& draft);

/// The value of each of a macro's parameters.
std::vector<const Operand*> bind_parameters(const Statement& macro, const std::vector<Given>& given);

}  // namespace netc
