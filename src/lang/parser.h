#pragma once

#include <span>
#include <vector>

#include "lang/diagnostic_list.h"
#include "lang/lexer.h"

namespace netc {

/// The statements that follow grammar/netc.ebnf. After one that does not, it resumes at the next line that is not
/// indented under it.
std::vector<Statement> parse(std::span<const Token> tokens, SyntaxTree& tree, DiagnosticList& diagnostics);

}  // namespace netc
