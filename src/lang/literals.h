#pragma once

// Python's spellings of numbers and strings.

#include <optional>
#include <string>
#include <string_view>

#include "lang/syntax.h"

namespace netc {

/// An Integer, HugeInteger or Real, which may be infinite.
std::optional<Expr> number_value(std::string_view spelling);

/// What stands between a string's quotes, with its escapes replaced.
std::optional<std::string> unescaped(std::string_view spelling);

/// The reverse, with double quotes around it.
std::string string_literal(std::string_view value);

/// Much as the script spells it, with constants as their values.
std::string source_text(const Expr& expr);

/// For messages: "the number 1.5", "a list".
std::string describe(const Expr& expr);

}  // namespace netc
