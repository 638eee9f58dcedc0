#pragma once

// What an operator is. Its parameters, costs and reference page all follow from this one definition.

#include <span>
#include <string_view>
#include <vector>

#include "graph/argument.h"
#include "graph/rule.h"
#include "program/builder.h"

namespace netc {

/// A name for a set of argument values: `policy="same3"`.
struct Policy {
  struct Setting {
    std::string_view argument;
    Index value;  ///< For a pair, both halves.
  };

  std::string_view name;
  std::vector<Setting> settings;
};

/// A script for the reference page, with ports as the command line takes them.
struct Example {
  std::string_view script;
  std::string_view ports;  ///< "--input B,32 --output B,10"
  std::string_view note;
};

/// One node being lowered. Every shape and argument is settled, and the builder is already in the node.
struct Lowering : Args {
  Builder& b;
  std::vector<Value> inputs;
  std::vector<Type> outputs;  ///< What the results must be.

  [[nodiscard]] Value in(int port = 0) const { return inputs[port]; }
  /// The shape of the first result.
  [[nodiscard]] const Shape& out() const { return outputs.front().shape; }
  /// One extent of it. A negative axis counts from the end.
  [[nodiscard]] Index out(int axis) const { return out()[axis < 0 ? axis + out().size() : axis]; }
};

struct OpDef {
  std::string_view name;
  std::string_view plan_name;  ///< In HNDL's saved plans, if it differs: "conv2d".
  std::string_view family;     ///< Groups the reference: "activation".
  std::string_view summary;    ///< One line.
  std::string_view description;

  /// The ports, and the equalities between their extents, which hold in both directions:
  ///
  ///     x[B, ..., D_in] -> out[B, ..., D_out]     `...` is the same run of axes wherever it stands
  ///     ids[B, T]:int64 -> out[B, T, 2*F]         a dtype, or `any`; without one, the network's own
  ///     x* -> out                                 two or more inputs x0, x1, ...: `input_count` holds how many
  ///     x -> out*                                 results out0, out1, ...: see `output_count`
  ///
  /// A port without brackets is left to `rule`.
  std::string_view shape = "x[B, ...] -> out[B, ...]";
  std::string_view shape_note;  ///< What `rule` adds, for the reference.

  std::vector<Arg> args;
  std::vector<Policy> policies;
  /// Names, separated by spaces, for a call with exactly that many positional values. Otherwise those follow `args`.
  std::string_view other_positional_order;
  /// Checks arguments against each other, with fail(Code::Argument, ...).
  void (*validate)(const Args&) = nullptr;

  /// How many results there are. For `out*`, 0 means a lone `out`. Otherwise it keeps that many of the listed ports.
  Index (*output_count)(const Args&) = nullptr;
  /// The dtype of an `any` result, given the network's. Without it, the node only moves values, and its ports share
  /// one.
  DType (*output_dtype)(const Args&, DType network) = nullptr;
  /// The dtype that a network input of no stated type takes from an `any` port. The default is the network's.
  DType (*input_dtype)(const Args&, DType network) = nullptr;

  /// Runs after the equalities of `shape`.
  void (*rule)(Rule&) = nullptr;
  /// If so, `rule` relates the ports' batch axes. Otherwise they are equal.
  bool moves_batch = false;
  /// Runs once, when the script and the weights have had their say, to give usual values to extents that are still
  /// open.
  void (*assume)(Rule&) = nullptr;

  /// One of the two. Like `rule`, they may fail(), and the message then points at the call.
  Value (*lower)(Lowering&) = nullptr;
  std::vector<Value> (*lower_many)(Lowering&) = nullptr;

  std::vector<Example> examples;

  /// Of the arguments that may be given by position, in order.
  [[nodiscard]] std::vector<std::string_view> positional_names() const;
};

using Catalogue = std::span<const OpDef>;

/// Null if there is none.
const OpDef* find_op(Catalogue catalogue, std::string_view name);

}  // namespace netc
