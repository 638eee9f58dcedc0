#pragma once

// The names that a script may use in HNDL 0.10.

#include <string_view>

namespace netc::hndl {

bool has_operator(std::string_view op);

/// Whether one of its operators takes an input or an argument of this name, and if there is a `word`, that value.
bool has_keyword(std::string_view op, std::string_view keyword, std::string_view word = {});

}  // namespace netc::hndl
