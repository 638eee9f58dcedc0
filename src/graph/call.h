#pragma once

// Matching what a call gives to what its operator takes. Mistakes throw a Failure.

#include <span>
#include <string>
#include <vector>

#include "graph/draft.h"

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
};

/// For messages: "a tensor", "the integer 3".
std::string describe(const Operand& operand);

/// One argument of a call.
struct Given {
  Operand value;
  const Expr* written;  ///< It has the keyword and the place.
};

/// Each of these takes what it uses out of `given`.

std::optional<Given> take_keyword(std::vector<Given>& given, std::string_view keyword);
/// `init`, `trainable` and `tie`.
void bind_settings(std::vector<Given>& given, Node& node, NodeDraft& draft);
/// An operator with one input takes `current` by default, which is null after a call with several results.
void bind_inputs(std::vector<Given>& given, const TensorId* current, Node& node, const NodeDraft& draft);
/// All that is left.
void bind_arguments(std::vector<Given>& given, Node& node, NodeDraft& draft);

/// The value of each of a macro's parameters.
std::vector<const Operand*> bind_parameters(const Statement& macro, const std::vector<Given>& given);

[[noreturn]] void reject(Code code, Span span, std::string message, std::string help = {});

}  // namespace netc
