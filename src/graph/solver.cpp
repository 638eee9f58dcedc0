#include "graph/solver.h"

#include "graph/conflict_notes.h"
#include "graph/match_signature.h"
#include "graph/open_shapes.h"

namespace netc {
namespace {

constexpr Index kMaxWork = Index{1} << 26;  // Ports visited. Ordinary graphs visit each a few times.

std::optional<Shape> stored_shape(const Draft& draft, int node, std::string_view path) {
  const auto find = [&](int owner, std::string_view at) {
    return draft.contract.stored_shapes(draft.graph.nodes[owner].name, owner, at);
  };
  if (auto own = find(node, path)) return own;
  if (auto unnormalised = find(node, formatted("parametrizations.{}.original", path))) return unnormalised;
  // A file may hold either one of two tied weights.
  for (const Tie& tie : draft.nodes[node].ties) {
    if (tie.entry->key == path && tie.source >= 0) return find(tie.source, tie.source_path());
  }
  for (const auto& [user, tie] : draft.nodes[node].tied_by) {
    if (tie->source_path() != path) continue;
    if (auto alias = find(user, tie->entry->key)) return alias;
  }
  return {};
}

/// The value that stored weights give an argument, if they do.
std::optional<Index> stored_value(const Draft& draft, int node, const Arg& arg) {
  std::optional<Shape> stored;
  for (const std::string_view path : words_of(arg.weight)) {
    if (!stored) stored = stored_shape(draft, node, path);
  }
  const ArgValue factor =
      arg.weight_factor.empty() ? Index{1} : draft.graph.nodes[node].args().value(arg.weight_factor);
  if (!stored || !std::holds_alternative<Index>(factor)) return {};
  const Index axis = std::ssize(*stored) + arg.weight_axis;
  const Index extent = axis < 0 ? 1 : (*stored)[axis];
  if (extent == 0) return {};
  return checked_multiply(extent, std::get<Index>(factor));
}

class Solver {
 public:
  explicit Solver(Draft& draft) : draft_(draft), graph_(draft.graph), facts_(draft), visited_(graph_.nodes.size()) {}

  void run() {
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) declare(graph_.inputs[i].tensor, draft_.contract.inputs[i]);
    for (const Link& output : graph_.outputs) declare(output.tensor, draft_.declared_output(output));
    propagate();
    if (draft_.contract.stored_shapes) settle_from_weights();
    assume_usual_extents();
    for (const Link& input : graph_.inputs) {  // A batch that nothing settles is plain B.
      const Shape& shape = facts_.shape(input.tensor);
      if (!shape.empty() && shape[0] == kUnknown) facts_.state({{input.tensor, 0}, 1});
    }
    propagate();
    if (draft_.diagnostics.empty()) report_open_shapes(facts_);
  }

 private:
  void declare(TensorId tensor, const PortDecl& port) {
    if (port.shape.empty()) return;
    try {
      facts_.state({{tensor, kRankAxis}, std::ssize(port.shape), {.port = &port}});
      for (int axis = 0; axis < std::ssize(port.shape); ++axis) {
        const Index extent = port.shape[axis] == kSymbolicBatch ? 1 : port.shape[axis];
        if (extent != kUnknown) facts_.state({{tensor, axis}, extent, {.port = &port}});
      }
    } catch (const Contradiction& contradiction) {
      draft_.diagnostics.add(explained(contradiction, -1, facts_));
    }
  }

  /// Sweeps forward and backward in turn, as HNDL does: some rules assume a rank when they find none, so order matters.
  /// Skipping the nodes with nothing new to see changes no result, and keeps the time linear.
  void propagate() {
    const std::set<int>& pending = facts_.pending;
    while (!pending.empty() && !draft_.diagnostics.full()) {
      for (auto next = pending.begin(); next != pending.end();) {
        const int node = *next;
        visit(node);
        next = pending.upper_bound(node);
      }
      for (auto after = pending.end(); after != pending.begin();) {
        const int node = *std::prev(after);
        visit(node);
        after = pending.lower_bound(node);
      }
    }
  }

  void visit(int node) {
    const Node& at = graph_.nodes[node];
    const bool first_visit = !visited_[node];
    visited_[node] = true;
    if (!first_visit) facts_.pending.erase(node);  // Every node is visited at least twice.
    work_ += std::ssize(at.inputs) + std::ssize(at.outputs);
    if (work_ > kMaxWork) {
      fail(Code::Resource, "inferring the shapes takes too many passes; give more widths in the script");
    }
    if (draft_.nodes[node].failed) return;
    run_rule(node, [&] {
      facts_.share_batch(node);
      match_signature(facts_, node);
      Rule rule(facts_, node, first_visit);
      if (at.op->rule != nullptr) at.op->rule(rule);
    });
  }

  /// Reports what `rule` throws as the node's fault.
  void run_rule(int node, const auto& rule) {
    try {
      rule();
    } catch (const Contradiction& contradiction) {
      report(contradiction, node);
    } catch (const Failure& failure) {
      report({failure.diagnostics.front()}, node);
    }
  }

  void report(const Contradiction& contradiction, int node) {
    draft_.nodes[node].failed = true;
    if (!draft_.diagnostics.wants(contradiction.diagnostic.code, graph_.nodes[node].span)) return;
    draft_.report(explained(contradiction, node, facts_), node);
  }

  /// One width at a time, so that the script has its say first, and a file that disagrees is blamed for that.
  void settle_from_weights() {
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
      const Node& at = graph_.nodes[node];
      for (int argument = 0; argument < std::ssize(at.values) && !draft_.nodes[node].failed; ++argument) {
        if (!is_open(at.values[argument])) continue;
        const std::optional<Index> value = stored_value(draft_, node, at.op->args[argument]);
        if (!value) continue;
        draft_.graph.nodes[node].from_weights.push_back(argument);
        facts_.settle(node, argument, *value);
        propagate();
      }
    }
  }

  void assume_usual_extents() {
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
      if (draft_.nodes[node].failed || graph_.nodes[node].op->assume == nullptr) continue;
      run_rule(node, [&] {
        Rule rule(facts_, node);
        graph_.nodes[node].op->assume(rule);
      });
      propagate();
    }
  }

  Draft& draft_;
  const Graph& graph_;
  Facts facts_;
  std::vector<bool> visited_;
  Index work_ = 0;
};

}  // namespace

void infer_shapes(Draft& draft) { Solver(draft).run(); }

}  // namespace netc
