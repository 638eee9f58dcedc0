#pragma once

#include <span>
#include <string_view>

#include "lang/diagnostic_list.h"
#include "lang/syntax.h"

namespace netc {

/// What the values of `init={...}` may call.
constexpr std::string_view kInitializerNames =
    "normal truncated_normal uniform xavier_normal xavier_uniform kaiming_normal kaiming_uniform orthogonal";

/// Whether it is spelt as the name of a constant.
bool is_uppercase(std::string_view name);

/// Enforces what may stand where, resolves calls and substitutes constants. Returns whether the tree can be run,
/// which it can despite calls of unknown operators. `diagnostics` holds the parser's mistakes, if any.
bool check(SyntaxTree& tree, std::span<const std::string_view> operators, DiagnosticList& diagnostics);

}  // namespace netc
