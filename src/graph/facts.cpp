#include "graph/facts.h"

#include <algorithm>

namespace netc {
namespace {

constexpr Index kMaxBatchMultiple = 1024;

void require_countable(const Shape& shape, Index new_extent) {
  Index elements = new_extent;
  for (const Index extent : std::span(shape).subspan(1)) {
    if (extent != kUnknown && __builtin_mul_overflow(elements, extent, &elements)) {
      throw Contradiction{{Code::Resource, "a tensor would have more than 2^63 elements"}};
    }
  }
}

void advise_on_rank(const Node& node, bool has_too_many, Diagnostic& error) {
  if (node.args().declares("shape")) {
    error.help("`shape` leaves out the batch axis, which the rank counts");
    return;
  }
  if (node.op->shape.find('[') != std::string_view::npos) {
    error.help(formatted("`{}` maps {}", node.op->name, node.op->shape));
  }
  error.help(has_too_many ? "`flatten`, `global_avg_pool` and `mean` give fewer axes"
                          : "a declared shape starts with the batch, as in `B,3,32,32`, and `reshape` gives more axes");
}

}  // namespace

Facts::Facts(Draft& of) : draft(of), graph(of.graph), origins_(graph.tensors.size()), readers_(graph.tensors.size()) {
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const Link& input : graph.nodes[node].inputs) readers_[input.tensor].push_back(node);
    pending.insert(pending.end(), node);
  }
}

Claim Facts::fact(Dim dim) const {
  const Shape& known = shape(dim.tensor);
  return {dim, dim.axis == kRankAxis ? std::ssize(known) : known[dim.axis], origins_[dim.tensor][dim.axis]};
}

std::optional<Interval> Facts::interval(Dim dim) const {
  const auto found = intervals_.find({dim.tensor, dim.axis});
  return found == intervals_.end() ? std::nullopt : std::optional(found->second);
}

void Facts::state(const Claim& claim, Code code) {
  require_in_range(claim, code);
  const Index old = fact(claim.dim).value;
  if (old == claim.value) return;
  if (old != kUnknown) throw conflict(claim, code);

  const auto [tensor, axis] = claim.dim;
  Shape& known = graph.tensors[tensor].shape;
  if (axis == kRankAxis) {
    known.resize(claim.value, kUnknown);
  } else {
    require_countable(known, claim.value);
    known[axis] = claim.value;
  }
  origins_[tensor][axis] = claim.origin;
  pending.insert(readers_[tensor].begin(), readers_[tensor].end());
  if (const int maker = graph.tensors[tensor].node; maker >= 0) pending.insert(maker);
  if (axis == kRankAxis && claim.origin.node >= 0) share_batch(claim.origin.node);
}

void Facts::narrow(Dim dim, Interval to, const Provenance& origin) {
  Interval& allowed = intervals_.try_emplace({dim.tensor, dim.axis}, to).first->second;
  if (to.low > allowed.high || to.high < allowed.low) {
    throw Contradiction{
        {Code::Constraint, formatted("`{}` needs {} to be from {} to {}, but another node needs {} to {}",
                                     graph.nodes[origin.node].op->name, dim_text(origin.node, dim), to.low, to.high,
                                     allowed.low, allowed.high)},
        {fact(*origin.from)}};
  }
  allowed = {std::max(allowed.low, to.low), std::min(allowed.high, to.high)};
  if (allowed.low == allowed.high) state({dim, allowed.low, origin});
}

void Facts::settle(int node, std::size_t argument, ArgValue value) {
  ArgValue& held = graph.nodes[node].values[argument];
  if (held == value) return;
  held = std::move(value);
  pending.insert(node);
}

void Facts::share_batch(int node) {
  const Node& at = graph.nodes[node];
  if (at.op->moves_batch) return;
  const auto for_each_batch = [&](const auto& each) {
    for (const auto* ports : {&at.inputs, &at.outputs}) {
      for (const Link& port : *ports) {
        if (!shape(port.tensor).empty()) each(Dim{port.tensor, 0});
      }
    }
  };
  std::optional<Dim> known;
  for_each_batch([&](Dim batch) {
    if (!known && shape(batch.tensor)[0] != kUnknown) known = batch;
  });
  if (!known) return;
  for_each_batch([&](Dim batch) { state({batch, shape(known->tensor)[0], {.node = node, .from = known}}); });
}

std::string Facts::dim_text(int node, Dim dim) const {
  std::string port = draft.port_text(node, dim.tensor);
  if (dim.axis == kRankAxis) return port;
  return dim.axis == 0 ? "the batch of " + port : formatted("axis {} of {}", dim.axis, port);
}

std::string Facts::value_text(const Claim& claim) const {
  if (claim.dim.axis == kRankAxis) return formatted("rank {}", claim.value);
  return graph.extent_text(claim.value, claim.dim.axis);
}

void Facts::require_in_range(const Claim& claim, Code code) const {
  const auto require = [&](bool holds, Code otherwise, std::string_view rule) {
    if (holds) return;
    const int node = claim.origin.node;
    throw Contradiction{{otherwise, formatted("`{}` would make {} {}, but {}", graph.nodes[node].op->name,
                                              dim_text(node, claim.dim), value_text(claim), rule)},
                        {claim.origin.from ? fact(*claim.origin.from) : claim}};
  };
  if (claim.dim.axis == kRankAxis) {
    return require(claim.value >= kMinRank && claim.value <= kMaxRank, code, "a tensor has rank 2 to 5");
  }
  require(claim.value >= 1, code, "an extent is at least 1");
  if (claim.dim.axis > 0) {
    require(claim.value <= kMaxExtent, Code::Resource, "an extent is below 2^31");
  } else if (graph.symbolic_batch) {
    require(claim.value <= kMaxBatchMultiple, Code::Resource, "the limit is 1024*B");
  }
}

Contradiction Facts::conflict(const Claim& claim, Code code) const {
  const Claim old = fact(claim.dim);
  const bool is_rank = claim.dim.axis == kRankAxis;
  const int node = claim.origin.node;
  Diagnostic error{code};
  if (node < 0) {
    error.message = formatted("{}one tensor is declared with both {} and {}{}",
                              graph.nodes.empty() ? "the script runs no operator, so " : "", value_text(old),
                              value_text(claim), is_rank ? "" : formatted(" on axis {}", claim.dim.axis));
    if (graph.nodes.empty()) error.help("call an operator; those in a macro run only where the macro is called");
    return {error, {claim, old}};
  }
  const std::string_view op = graph.nodes[node].op->name;
  const std::string what = dim_text(node, claim.dim);
  const bool is_result = graph.tensors[claim.dim.tensor].node == node;
  error.message = is_result
                      ? formatted("`{}` makes {} {}, but it must be {}", op, what, value_text(claim), value_text(old))
                      : formatted("`{}` needs {} to be {}, but it is {}", op, what, value_text(claim), value_text(old));
  if (is_rank) advise_on_rank(graph.nodes[node], is_result == (claim.value > old.value), error);
  return {error, {claim, old}};
}

}  // namespace netc
