#pragma once

// What to say to someone who writes Python, PyTorch or Keras that the language leaves out. Each may give nothing.

#include <string_view>

#include "lang/lexer.h"

namespace netc {

/// For a token that the grammar does not allow between its neighbours.
std::string_view advice_on_token(const Token& previous, const Token& token, const Token& next);

/// For a well-known function that no operator replaces, so that a similar name would be a false lead.
std::string_view advice_on_operator(std::string_view name);

/// For a keyword that an operator lacks.
std::string_view advice_on_keyword(std::string_view keyword);

}  // namespace netc
