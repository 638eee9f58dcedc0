#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "base/index.h"

namespace netc {

constexpr std::size_t kMaxNameBytes = 1000;

struct Statement;

struct Expr {
  enum Kind : std::uint8_t {
    None,
    Flag,
    Integer,
    HugeInteger,  ///< Past 63 bits, so only `real` holds it.
    Real,
    Text,
    Tuple,
    List,
    Dict,
    Name,  ///< The checker replaces that of a constant with its value.
    Call,
    // What the checker finds a call to be.
    OperatorCall,
    MacroCall,
    InitializerCall,
    UnknownCall,
  };

  Kind kind = None;
  bool is_signed = false;
  Span span;              ///< The whole of it, or what of it is on its first line.
  Index integer = 0;      ///< Also a flag's value, and the position of a called operator among all.
  double real = 0;        ///< Also an integer's value.
  std::string_view text;  ///< A string's value, a name, or what a call calls.
  std::string_view key;   ///< Of a keyword argument, or an entry of a dictionary.
  Span key_span;
  std::vector<Expr> items;           ///< A container's, or a call's arguments.
  const Statement* macro = nullptr;  ///< What a MacroCall calls.

  [[nodiscard]] bool is_scalar() const { return kind <= Text; }
  [[nodiscard]] bool is_number() const { return kind == Integer || kind == HugeInteger || kind == Real; }
  [[nodiscard]] bool is_sequence() const { return kind == Tuple || kind == List; }
  [[nodiscard]] bool has_key() const { return key_span.line > 0; }
};

struct Statement {
  enum Kind : std::uint8_t {
    Call,        ///< value
    Assignment,  ///< target = value
    Constant,    ///< The same, once the checker finds that it defines one.
    Loop,        ///< for target in value: body
    Macro,       ///< def target: body, where `target` reads as a call with names for arguments.
    Return,      ///< return value, which is None for a bare `return`.
  };

  Kind kind = Call;
  Span span;
  Expr target;
  Expr value;
  std::vector<Statement> body;
  bool follows_slash = false;  ///< A `/` joins it to the statement before, on this line or across a line break.
  Index repeats = 0;           ///< Of a loop.
  Index calls = 0;             ///< In all of a loop's repeats. It stops growing at kManyCalls.

  static constexpr Index kManyCalls = Index{1} << 30;
};

struct SyntaxTree {
  std::vector<Statement> statements;
  std::deque<std::string> strings;  ///< What the tree's views point into.

  std::string_view keep(std::string text) { return strings.emplace_back(std::move(text)); }
};

}  // namespace netc
