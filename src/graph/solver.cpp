#include "graph/solver.h"

#include <algorithm>

#include "lang/spelling.h"

namespace netc {
namespace {

constexpr Index kMaxBatchMultiple = 1024;
constexpr Index kMaxWork = Index{1} << 26;  // Ports visited. Ordinary graphs visit each a few times.

/// Calls `each` with every port's description and tensor, inputs first.
template <class Visitor>
void for_each_port(const Node& node, const Signature& signature, Visitor each) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) each(signature.input(i), node.inputs[i].tensor);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) each(signature.output(i), node.outputs[i].tensor);
}

/// What a pattern says of one axis. The axes that `...` covers get symbols of their own, after the named ones.
Signature::Extent extent_at(const Signature& signature, const Signature::Port& port, int axis, int run) {
  if (port.ellipsis < 0 || axis < port.ellipsis) return port.pattern[axis];
  if (axis >= port.ellipsis + run) return port.pattern[axis - run];
  return {static_cast<int>(signature.symbols.size()) + axis - port.ellipsis};
}

}  // namespace

Solver::Solver(Draft& draft)
    : draft_(draft),
      origins_(draft.graph.tensors.size()),
      readers_(draft.graph.tensors.size()),
      visited_(draft.graph.nodes.size()) {
  for (int node = 0; node < std::ssize(draft.graph.nodes); ++node) {
    for (const Link& input : draft.graph.nodes[node].inputs) readers_[input.tensor].push_back(node);
    pending_.insert(pending_.end(), node);
  }
}

void Solver::run() {
  const Graph& graph = draft_.graph;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) declare(graph.inputs[i].tensor, draft_.contract.inputs[i]);
  for (const Link& output : graph.outputs) declare(output.tensor, draft_.declared_output(output));
  propagate();
  if (draft_.contract.stored_shapes) settle_from_weights();
  for (const Link& input : graph.inputs) {
    if (!shape(input.tensor).empty() && shape(input.tensor)[0] == kUnknown) state({{input.tensor, 0}, 1});
  }
  propagate();
  if (draft_.diagnostics.empty()) report_open_shapes();
}

void Solver::declare(TensorId tensor, const PortDecl& port) {
  if (port.shape.empty()) return;
  try {
    state({{tensor, kRankAxis}, std::ssize(port.shape), {.port = &port}});
    for (int axis = 0; axis < std::ssize(port.shape); ++axis) {
      const Index extent = port.shape[axis] == kSymbolicBatch ? 1 : port.shape[axis];
      if (extent != kUnknown) state({{tensor, axis}, extent, {.port = &port}});
    }
  } catch (const Contradiction& contradiction) {
    report(-1, contradiction);
  }
}

/// Sweeps forward and backward in turn, as HNDL does: some rules assume a rank when they find none, so order matters.
/// Skipping the nodes with nothing new to see changes no result, and keeps the time linear.
void Solver::propagate() {
  while (!pending_.empty() && !draft_.diagnostics.full()) {
    for (auto next = pending_.begin(); next != pending_.end();) {
      const int node = *next;
      visit(node);
      next = pending_.upper_bound(node);
    }
    for (auto after = pending_.end(); after != pending_.begin();) {
      const int node = *std::prev(after);
      visit(node);
      after = pending_.lower_bound(node);
    }
  }
}

void Solver::visit(int node) {
  const Node& at = draft_.graph.nodes[node];
  if (visited_[node]) pending_.erase(node);  // Every node is visited at least twice.
  work_ += std::ssize(at.inputs) + std::ssize(at.outputs);
  if (work_ > kMaxWork) {
    fail(Code::Resource, "inferring the shapes takes too many passes; give more widths in the script");
  }
  try {
    if (!draft_.nodes[node].failed) {
      share_batch(node);
      match_signature(node);
      if (at.op->rule != nullptr) {
        Rule rule(*this, node);
        at.op->rule(rule);
      }
    }
  } catch (const Contradiction& contradiction) {
    report(node, contradiction);
  } catch (const Failure& failure) {
    report(node, {failure.diagnostics.front()});
  }
  visited_[node] = true;
}

void Solver::share_batch(int node) {
  const Node& at = draft_.graph.nodes[node];
  if (at.op->moves_batch) return;
  std::optional<Dim> known;
  for_each_port(at, *draft_.nodes[node].signature, [&](const Signature::Port&, TensorId tensor) {
    if (!known && !shape(tensor).empty() && shape(tensor)[0] != kUnknown) known = Dim{tensor, 0};
  });
  if (!known) return;
  for_each_port(at, *draft_.nodes[node].signature, [&](const Signature::Port&, TensorId tensor) {
    if (!shape(tensor).empty()) state({{tensor, 0}, shape(known->tensor)[0], {.node = node, .from = known}});
  });
}

void Solver::match_signature(int node) {
  const Node& at = draft_.graph.nodes[node];
  const Signature& signature = *draft_.nodes[node].signature;

  // The first port with `...` and a rank says how many axes that covers.
  int run = -1;
  std::optional<Dim> run_from;
  for_each_port(at, signature, [&](const Signature::Port& port, TensorId tensor) {
    if (run_from || port.ellipsis < 0 || shape(tensor).empty()) return;
    run = static_cast<int>(std::max<Index>(std::ssize(shape(tensor)) - std::ssize(port.pattern), 0));
    run_from = Dim{tensor, kRankAxis};
  });
  const auto for_each_axis = [&](const auto& each) {
    for_each_port(at, signature, [&](const Signature::Port& port, TensorId tensor) {
      if (port.pattern.empty() || (port.ellipsis >= 0 && run < 0)) return;
      const int rank = static_cast<int>(port.pattern.size()) + (port.ellipsis >= 0 ? run : 0);
      const bool follows_run = port.ellipsis >= 0 && run_from->tensor != tensor;
      state({{tensor, kRankAxis}, rank, {.node = node, .from = follows_run ? run_from : std::nullopt}});
      for (int axis = 1; axis < rank; ++axis) each(Dim{tensor, axis}, extent_at(signature, port, axis, run));
    });
  };

  // Each symbol takes its value from its argument, or else from the first axis that has one.
  struct Symbol {
    Index value = kUnknown;
    Origin origin;
  };
  std::vector<Symbol> symbols(signature.symbols.size() + kMaxRank);
  const auto for_each_bound_argument = [&](const auto& each) {
    for (std::size_t i = 0; i < at.op->args.size(); ++i) {
      const std::string_view name = at.op->args[i].symbol;
      if (!name.empty()) each(i, symbols[std::ranges::find(signature.symbols, name) - signature.symbols.begin()]);
    }
  };
  for_each_bound_argument([&](std::size_t i, Symbol& symbol) {
    if (const Index* value = std::get_if<Index>(&at.values[i])) symbol = {*value, {node, static_cast<int>(i)}};
  });
  for_each_axis([&](Dim dim, Signature::Extent extent) {
    const Index value = shape(dim.tensor)[dim.axis];
    if (extent.symbol < 0 || value == kUnknown || symbols[extent.symbol].value != kUnknown) return;
    if (extent.scale > 1) Rule(*this, node).divisible(dim, extent.scale, std::to_string(extent.scale));
    symbols[extent.symbol] = {value / extent.scale, {.node = node, .from = dim}};
  });

  for_each_axis([&](Dim dim, Signature::Extent extent) {
    const Symbol symbol = extent.symbol < 0 ? Symbol{1, {node}} : symbols[extent.symbol];
    if (symbol.value != kUnknown) state({dim, checked_multiply(symbol.value, extent.scale), symbol.origin});
  });
  for_each_bound_argument([&](std::size_t i, const Symbol& symbol) {
    if (symbol.value != kUnknown) settle(node, i, symbol.value);
  });
}

Claim Solver::fact(Dim dim) const {
  const Shape& known = shape(dim.tensor);
  return {dim, dim.axis == kRankAxis ? std::ssize(known) : known[dim.axis], origins_[dim.tensor][dim.axis]};
}

void Solver::state(const Claim& claim, Code code) {
  const auto [tensor, axis] = claim.dim;
  Shape& known = draft_.graph.tensors[tensor].shape;
  const bool is_rank = axis == kRankAxis;
  const Index low = is_rank ? kMinRank : 1;
  const Index high = is_rank                       ? kMaxRank
                     : axis > 0                    ? kMaxExtent
                     : draft_.graph.symbolic_batch ? kMaxBatchMultiple
                                                   : claim.value;
  if (claim.value < low || claim.value > high) {
    out_of_range(claim, claim.value < low || is_rank ? code : Code::Resource);
  }

  const Index old = is_rank ? std::ssize(known) : known[axis];
  if (old == claim.value) return;
  if (old != kUnknown) conflict(claim, code);
  if (is_rank) {
    known.resize(claim.value, kUnknown);
  } else {
    Index elements = claim.value;
    for (const Index extent : std::span(known).subspan(1)) {
      if (extent != kUnknown && __builtin_mul_overflow(elements, extent, &elements)) {
        throw Contradiction{{Code::Resource, "a tensor would have more than 2^63 elements"}};
      }
    }
    known[axis] = claim.value;
  }
  origins_[tensor][axis] = claim.origin;
  touch(tensor);
  if (is_rank && claim.origin.node >= 0) share_batch(claim.origin.node);
}

void Solver::touch(TensorId tensor) {
  pending_.insert(readers_[tensor].begin(), readers_[tensor].end());
  if (const int maker = draft_.graph.tensors[tensor].node; maker >= 0) pending_.insert(maker);
}

void Solver::narrow(Dim dim, Interval interval, const Origin& origin) {
  Interval& allowed = intervals_.try_emplace({dim.tensor, dim.axis}, interval).first->second;
  if (interval.low > allowed.high || interval.high < allowed.low) {
    throw Contradiction{
        {Code::Constraint, formatted("`{}` needs {} to be from {} to {}, but another node needs {} to {}",
                                     draft_.graph.nodes[origin.node].op->name, dim_text(origin.node, dim), interval.low,
                                     interval.high, allowed.low, allowed.high)},
        {fact(*origin.from)}};
  }
  allowed = {std::max(allowed.low, interval.low), std::min(allowed.high, interval.high)};
  if (allowed.low == allowed.high) state({dim, allowed.low, origin});
}

void Solver::settle(int node, std::size_t argument, ArgValue value) {
  ArgValue& held = draft_.graph.nodes[node].values[argument];
  if (held == value) return;
  held = std::move(value);
  pending_.insert(node);
}

std::optional<Shape> Solver::stored_shape(int node, std::string_view path) const {
  const auto find = [&](int owner, std::string_view at) {
    return draft_.contract.stored_shapes(draft_.graph.nodes[owner].name, owner, at);
  };
  if (auto own = find(node, path)) return own;
  if (auto unnormalised = find(node, formatted("parametrizations.{}.original", path))) return unnormalised;
  // A file may hold either one of two tied weights.
  for (const Tie& tie : draft_.nodes[node].ties) {
    if (tie.entry->key == path && tie.source >= 0) return find(tie.source, tie.source_path());
  }
  for (const auto& [user, tie] : draft_.nodes[node].tied_by) {
    if (tie->source_path() != path) continue;
    if (auto alias = find(user, tie->entry->key)) return alias;
  }
  return {};
}

/// One width at a time, so that the script has its say first, and a file that disagrees is blamed for that.
void Solver::settle_from_weights() {
  for (int node = 0; node < std::ssize(draft_.graph.nodes); ++node) {
    const Node& at = draft_.graph.nodes[node];
    for (std::size_t i = 0; i < at.op->args.size() && !draft_.nodes[node].failed; ++i) {
      const Arg& arg = at.op->args[i];
      if (arg.weight.empty() || !std::holds_alternative<std::monostate>(at.values[i])) continue;
      std::optional<Shape> stored;
      for (const std::string_view path : words_of(arg.weight)) {
        if (!stored) stored = stored_shape(node, path);
      }
      const ArgValue factor = arg.weight_factor.empty() ? Index{1} : at.args().value(arg.weight_factor);
      if (!stored || !std::holds_alternative<Index>(factor)) continue;
      const Index axis = std::ssize(*stored) + arg.weight_axis;
      const Index extent = axis < 0 ? 1 : (*stored)[axis];
      if (extent == 0) continue;
      from_weights_.emplace(node, i);
      settle(node, i, checked_multiply(extent, std::get<Index>(factor)));
      propagate();
    }
  }
}

void infer_shapes(Draft& draft) { Solver(draft).run(); }

}  // namespace netc
