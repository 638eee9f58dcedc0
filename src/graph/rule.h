#pragma once

// What an operator's shape rule may say. A rule runs again whenever one of its tensors gains a fact, so it states
// what must hold and need not mind what is known yet: a constraint on an axis of a tensor of unknown rank does nothing.
// A contradiction throws, and the solver adds the call's place and where each value came from.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "base/dtype.h"
#include "graph/argument.h"

namespace netc {

/// Into Graph::tensors.
using TensorId = int;

/// One extent of one tensor. A negative axis counts from the end. Axis 0 is the batch: a count, or k in k*B.
struct Dim {
  TensorId tensor;
  int axis;
};

/// A tensor at one of the node's ports.
struct Slot {
  TensorId tensor;

  Dim operator[](Index axis) const { return {tensor, static_cast<int>(axis)}; }
};

/// A sliding window along one axis.
struct Window {
  Index size;
  Index stride = 1;
  Index padding = 0;  ///< At both ends together.
  Index dilation = 1;
};

class Facts;
struct Node;

class Rule : public Args {
 public:
  Rule(Facts& facts, int node, bool first_visit = false);

  [[nodiscard]] Slot in(int port = 0) const;
  [[nodiscard]] Slot out(int port = 0) const;
  [[nodiscard]] std::vector<Slot> inputs() const;
  [[nodiscard]] std::vector<Slot> outputs() const;
  /// Inputs, then outputs.
  [[nodiscard]] std::vector<Slot> ports() const;

  // What is known.

  /// 0 while unknown.
  [[nodiscard]] int rank(Slot slot) const;
  [[nodiscard]] std::optional<Index> known(Dim dim) const;
  [[nodiscard]] DType dtype(Slot slot) const;
  /// Whether the rule is running for the first time on this node.
  [[nodiscard]] bool first_visit() const { return first_visit_; }

  // Ranks.

  void set_rank(Slot slot, Index rank);
  /// Gives every port the rank of the first that has one, or else `otherwise`, unless that is 0. Returns it.
  int same_rank(int otherwise = 0);
  /// Rejects a known rank that is not among `ranks`. `advice` ends the message.
  void allow_ranks(Slot slot, std::initializer_list<int> ranks, std::string_view advice = {});
  /// The axis that the integer argument `name` picks of a tensor of this rank, counted from 0. E_ARGUMENT if there is
  /// none, or if it is the batch axis and that is not allowed.
  [[nodiscard]] int axis_argument(std::string_view name, int rank, bool allow_batch = false) const;

  // Extents.

  /// `from` is an extent that `value` was worked out from, for the messages.
  void set(Dim dim, Index value, std::optional<Dim> from = {}, Code code = Code::Constraint);
  void equal(Dim a, Dim b);
  /// Rank and every extent.
  void same_shape(Slot a, Slot b);
  /// All ports agree on every axis but this one, the batch axis included.
  void same_except(int axis);
  /// The integer argument equals the extent: whichever is known settles the other.
  void bind(std::string_view name, Dim dim);
  /// y = a * x + b, with a > 0. Backwards too, where x must come out whole.
  void affine(Dim y, Index a, Dim x, Index b = 0);
  /// Solves for one unknown.
  void sum(Dim total, const std::vector<Dim>& parts);
  /// An example has as many elements in one as in the other, else E_RESHAPE. Solves for one unknown.
  void same_count(Slot a, Slot b);
  /// y windows fit along x. Backwards this leaves an interval, which settles x if it holds one value.
  void window(Dim y, Dim x, const Window& window);
  /// Equal ranks, and on each axis the inputs are equal or one of them is 1.
  void broadcast(Slot result, Slot a, Slot b);
  /// Once known, the extent must be a multiple of `divisor`, which `what` describes: "heads=4".
  void divisible(Dim dim, Index divisor, std::string_view what);
  /// The same for the integer argument `name`.
  void divisible(Dim dim, std::string_view name);

  /// Gives an argument its resolved value: an open one, `groups="depthwise"`, or the rest of reshape's `shape`.
  void settle(std::string_view name, ArgValue value);

  /// Any other contradiction. The notes will say where each of `about` came from.
  [[noreturn]] void reject(Code code, std::string message, std::initializer_list<Dim> about = {}) const;

 private:
  [[nodiscard]] const Node& node() const;
  /// With its axis counted from 0, if the tensor is known to have it.
  [[nodiscard]] std::optional<Dim> located(Dim dim) const;
  /// Rejects a known extent, which should have been `wanted`: "a multiple of 4".
  [[noreturn]] void needs(Dim dim, std::string_view wanted) const;

  Facts& facts_;
  int node_;
  bool first_visit_;
};

}  // namespace netc
