#pragma once

// What is known of the shapes. Facts, which are ranks and extents, only accumulate, and each keeps its origin.

#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "graph/draft.h"

namespace netc {

/// As the axis of a Dim, it stands for the tensor's rank.
constexpr int kRankAxis = kMaxRank;

struct Provenance {
  int node = -1;                   ///< Whose rule stated the fact,
  int argument = -1;               ///< from this argument
  std::optional<Dim> from;         ///< or this earlier fact, if just one.
  const PortDecl* port = nullptr;  ///< Or else the declaration that stated it.
};

/// A value that a tensor has, or was about to be given.
struct Claim {
  Dim dim;
  Index value;
  Provenance origin;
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

/// Here an axis is in range and not negative. What conflicts with an earlier fact throws a Contradiction.
class Facts {
 public:
  explicit Facts(Draft& of);

  Draft& draft;
  Graph& graph;           ///< Its tensors' shapes hold the values.
  std::set<int> pending;  ///< Nodes that have not seen their tensors' latest facts.

  [[nodiscard]] const Shape& shape(TensorId tensor) const { return graph.tensors[tensor].shape; }
  /// Its value is kUnknown if there is none yet.
  [[nodiscard]] Claim fact(Dim dim) const;
  [[nodiscard]] std::optional<Interval> interval(Dim dim) const;
  [[nodiscard]] const std::vector<int>& readers(TensorId tensor) const { return readers_[tensor]; }

  void state(const Claim& claim, Code code = Code::Constraint);
  /// An interval that is left with one value becomes a fact.
  void narrow(Dim dim, Interval to, const Provenance& origin);
  void settle(int node, std::size_t argument, ArgValue value);
  /// Gives all of a node's ports the batch that one of them has, unless its operator moves the batch.
  void share_batch(int node);

  /// For messages: "axis 1 of its input".
  [[nodiscard]] std::string dim_text(int node, Dim dim) const;
  /// For messages: "64", "2*B" or "rank 3".
  [[nodiscard]] std::string value_text(const Claim& claim) const;

 private:
  void require_in_range(const Claim& claim, Code code) const;
  [[nodiscard]] Contradiction conflict(const Claim& claim, Code code) const;

  std::vector<std::array<Provenance, kMaxRank + 1>> origins_;  ///< By tensor, then axis.
  std::vector<std::vector<int>> readers_;                      ///< By tensor.
  std::map<std::pair<TensorId, int>, Interval> intervals_;
};

}  // namespace netc
