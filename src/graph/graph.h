#pragma once

// A network as its script describes it: named nodes joined by tensors, resolved as far as it could be.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "graph/op_def.h"
#include "program/costs.h"
#include "program/program.h"

namespace netc {

/// An extent that nothing has settled.
constexpr Index kUnknown = 0;

/// The names of ports that are declared without one.
constexpr std::string_view kDefaultInput = "x";
constexpr std::string_view kDefaultOutput = "output";

struct GraphTensor {
  Shape shape;  ///< Empty while the rank is unknown. shape[0] is a count, or k in k*B: see Graph::symbolic_batch.
  DType dtype = DType::Float32;
  int node = -1;       ///< The node that makes it, or -1 for an input of the network.
  int port = 0;        ///< Into that node's outputs, or else Graph::inputs.
  ValueId value = -1;  ///< In Graph::program, once lowered.

  [[nodiscard]] bool resolved() const;
};

/// A tensor under the name that a node or the network has for it.
struct Link {
  std::string name;
  TensorId tensor;
};

struct Expr;

/// An argument as a call gives it. Both fields point into the script's syntax tree.
struct Literal {
  std::string_view keyword;  ///< Empty if it goes by position.
  const Expr* value;
};

struct Node {
  std::string name;
  bool named = false;  ///< By the script, with `name=`.
  const OpDef* op = nullptr;
  std::vector<ArgValue> values;  ///< One for each of op->args.
  std::string_view policy;
  std::vector<Link> inputs;
  std::vector<Link> outputs;
  Span span;              ///< Of the call.
  std::string init_text;  ///< `init` and `trainable` in one spelling, for comparing. Empty if the call has none.
  std::string trainable_text;
  std::vector<Literal> literals;  ///< What the call is given besides tensors and its name, in its order.
  std::vector<int> from_weights;  ///< The arguments that stored weights settled.

  bool lowered = false;  ///< If not, what follows is unknown.
  Costs costs;
  double weight_bytes = 0;  ///< With buffers, and without tensors that are tied to earlier ones.

  [[nodiscard]] Args args() const { return {op->args, values, policy}; }
};

struct Graph {
  DType dtype = DType::Float32;
  bool symbolic_batch = true;
  std::vector<Node> nodes;  ///< Each after those that it reads or is tied to. Empty if a call is at fault.
  std::vector<GraphTensor> tensors;
  std::vector<Link> inputs;
  std::vector<Link> outputs;  ///< One that the script failed to select is left out.

  /// Program::nodes matches `nodes`. With diagnostics it holds the weights of the lowered nodes, but cannot run.
  Program program;
  Costs costs;  ///< Of the lowered nodes together.
  /// With a concrete batch, the B at which the program has those extents: their greatest common divisor. Else 0.
  Index batch = 0;

  std::vector<Diagnostic> diagnostics;  ///< In the order of the script.

  [[nodiscard]] bool ok() const { return diagnostics.empty(); }
  /// Whether every node was lowered, so that `costs` is the whole network's.
  [[nodiscard]] bool fully_counted() const;
  /// The bytes of a node's results, for one example. Nothing while a shape is open.
  [[nodiscard]] std::optional<double> output_bytes(const Node& node) const;
  /// Whether one input passes through one node after another, each with one input and one plain output.
  [[nodiscard]] bool is_chain() const;
  /// "B", "2*B" or "64"
  [[nodiscard]] std::string extent_text(Index extent, int axis) const;
  /// "[B, 64]", "[2*B, ?]", or "?" if the rank is unknown.
  [[nodiscard]] std::string shape_text(TensorId tensor) const;
};

}  // namespace netc
