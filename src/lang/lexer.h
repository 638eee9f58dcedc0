#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lang/script.h"
#include "lang/syntax.h"

namespace netc {

struct Token {
  enum Kind : std::uint8_t {
    Line,  ///< Starts a line of code outside brackets. Its text is the indentation, and its span ends the line before.
    End,
    Name,
    Keyword,
    Number,
    String,    ///< Its text is its value.
    Symbol,    ///< One character, or `->`.
    Unclosed,  ///< A bracket that nothing closes.
    Invalid,   ///< Its text says why.
  };

  Kind kind;
  std::string_view text;
  Span span;

  [[nodiscard]] bool is(std::string_view word) const { return (kind == Symbol || kind == Keyword) && text == word; }
  [[nodiscard]] bool starts_value() const {
    return kind == Name || kind == Number || kind == String || (is(text) && is_one_of(text, "True False None ( [ {"));
  }
  [[nodiscard]] bool ends_line() const { return kind == Line || kind == End; }
};

struct Tokens {
  std::vector<Token> tokens;  ///< The last is End.
  std::vector<ContractComment> contracts;
};

/// `text` is as in Script. Throws only past the limit on nested brackets.
Tokens tokenize(std::string_view text, SyntaxTree& tree);

/// The indentation that all lines share, other than blank ones.
std::size_t margin_of(std::string_view text);

/// Whether Python reserves the word.
bool is_keyword(std::string_view word);

}  // namespace netc
