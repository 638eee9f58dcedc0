#pragma once

// What a call gives its operator or macro. The bind_ functions each take their part out of it, and throw a Failure
// at a mistake.

#include <optional>
#include <string>
#include <vector>

#include "graph/rule.h"
#include "lang/syntax.h"

namespace netc {

/// What an expression evaluates to.
struct Operand {
  enum Kind : std::uint8_t {
    Literal,
    Tensor,
    Tuple,      ///< Of tensors.
    Undefined,  ///< That has been reported already.
  };

  Kind kind = Undefined;
  const Expr* literal = nullptr;
  std::vector<TensorId> tensors;

  static Operand of(TensorId tensor) { return {Tensor, nullptr, {tensor}}; }
  static Operand of(const Expr& value) { return {Literal, &value}; }
  [[nodiscard]] bool holds(Expr::Kind literal_kind) const { return kind == Literal && literal->kind == literal_kind; }
};

/// For messages: "a tensor", "the integer 3".
std::string describe(const Operand& operand);

/// One argument of a call.
struct Given {
  Operand value;
  const Expr* written;  ///< It has the keyword and the place.
};

std::optional<Given> take_keyword(std::vector<Given>& given, std::string_view keyword);

}  // namespace netc
