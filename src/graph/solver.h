#pragma once

// Infers shapes in both directions. Facts, which are ranks and extents, only accumulate, and each keeps its origin.

#include <array>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "graph/draft.h"

namespace netc {

/// As the axis of a Dim, it stands for the tensor's rank.
constexpr int kRankAxis = kMaxRank;

struct Origin {
  int node = -1;                   ///< Whose rule stated the fact,
  int argument = -1;               ///< from this argument
  std::optional<Dim> from;         ///< or this earlier fact, if just one.
  const PortDecl* port = nullptr;  ///< Or else the declaration that stated it.
};

/// A value that a tensor has, or was about to be given.
struct Claim {
  Dim dim;
  Index value;
  Origin origin;
};

/// What a rule throws. Its claims are explained only if it is reported.
struct Contradiction {
  Diagnostic diagnostic;
  std::vector<Claim> claims;
};

struct Interval {
  Index low;
  Index high;
};

class Solver {
 public:
  explicit Solver(Draft& draft);
  void run();

  // For rules. Here an axis is in range and not negative.

  [[nodiscard]] Draft& draft() const { return draft_; }
  [[nodiscard]] const Shape& shape(TensorId tensor) const { return draft_.graph.tensors[tensor].shape; }
  /// Its value is kUnknown if there is none yet.
  [[nodiscard]] Claim fact(Dim dim) const;
  [[nodiscard]] bool first_visit(int node) const { return !visited_[node]; }

  void state(const Claim& claim, Code code = Code::Constraint);
  void narrow(Dim dim, Interval interval, const Origin& origin);
  void settle(int node, std::size_t argument, ArgValue value);

  // For messages: explain.cpp.

  /// "axis 1 of its input"
  [[nodiscard]] std::string dim_text(int node, Dim dim) const;
  /// "64", "2*B" or "rank 3"
  [[nodiscard]] std::string value_text(const Claim& claim) const;

 private:
  void declare(TensorId tensor, const PortDecl& port);
  void propagate();
  void visit(int node);
  void share_batch(int node);
  void match_signature(int node);
  void touch(TensorId tensor);
  void settle_from_weights();
  [[nodiscard]] std::optional<Shape> stored_shape(int node, std::string_view path) const;

  // explain.cpp
  [[noreturn]] void conflict(const Claim& claim, Code code) const;
  [[noreturn]] void out_of_range(const Claim& claim, Code code) const;
  void report(int node, Contradiction contradiction);
  void trace(Claim claim, int node, Diagnostic& diagnostic) const;
  [[nodiscard]] Note source_note(const Claim& claim, int node) const;
  void report_open_shapes();
  [[nodiscard]] Diagnostic open_shape(int node, TensorId tensor) const;
  [[nodiscard]] const Link* output_that_would_settle(TensorId tensor) const;

  Draft& draft_;
  std::vector<std::array<Origin, kMaxRank + 1>> origins_;  ///< By tensor, then axis.
  std::vector<std::vector<int>> readers_;                  ///< By tensor.
  std::map<std::pair<TensorId, int>, Interval> intervals_;
  std::set<std::pair<int, std::size_t>> from_weights_;  ///< Nodes' arguments.
  std::set<int> pending_;                               ///< Nodes that have not seen their tensors' latest facts.
  std::vector<bool> visited_;
  Index work_ = 0;
};

}  // namespace netc
