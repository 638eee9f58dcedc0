#include "graph/rule.h"

#include <algorithm>

#include "graph/facts.h"

namespace netc {
namespace {

/// Holds any sum of products of two arguments.
using Wide = __int128_t;

Index saturated(Wide value) {
  constexpr Index kLimit = Index{1} << 62;
  return static_cast<Index>(std::clamp<Wide>(value, -kLimit, kLimit));
}

std::vector<Slot> slots_of(const std::vector<Link>& links) {
  std::vector<Slot> slots;
  slots.reserve(links.size());
  for (const Link& link : links) slots.push_back({link.tensor});
  return slots;
}

}  // namespace

Rule::Rule(Facts& facts, int node, bool first_visit)
    : Args(facts.graph.nodes[node].args()), facts_(facts), node_(node), first_visit_(first_visit) {}

const Node& Rule::node() const { return facts_.graph.nodes[node_]; }
Slot Rule::in(int port) const { return {node().inputs[port].tensor}; }
Slot Rule::out(int port) const { return {node().outputs[port].tensor}; }
std::vector<Slot> Rule::inputs() const { return slots_of(node().inputs); }
std::vector<Slot> Rule::outputs() const { return slots_of(node().outputs); }

std::vector<Slot> Rule::ports() const {
  std::vector<Slot> all = inputs();
  for (const Slot slot : outputs()) all.push_back(slot);
  return all;
}

int Rule::rank(Slot slot) const { return static_cast<int>(facts_.shape(slot.tensor).size()); }
DType Rule::dtype(Slot slot) const { return facts_.graph.tensors[slot.tensor].dtype; }

std::optional<Dim> Rule::located(Dim dim) const {
  const int axes = rank({dim.tensor});
  if (dim.axis < 0) dim.axis += axes;
  return dim.axis >= 0 && dim.axis < axes ? std::optional(dim) : std::nullopt;
}

std::optional<Index> Rule::known(Dim dim) const {
  const std::optional<Dim> at = located(dim);
  const Index value = at ? facts_.shape(at->tensor)[at->axis] : kUnknown;
  return value == kUnknown ? std::nullopt : std::optional(value);
}

void Rule::set_rank(Slot slot, Index rank) { facts_.state({slot[kRankAxis], rank, {node_}}); }

int Rule::same_rank(int otherwise) {
  const std::vector<Slot> all = ports();
  const auto first = std::ranges::find_if(all, [&](Slot slot) { return rank(slot) > 0; });
  const int common = first == all.end() ? otherwise : rank(*first);
  if (common == 0) return 0;
  Provenance origin{node_};
  if (first != all.end()) origin.from = (*first)[kRankAxis];
  for (const Slot slot : all) facts_.state({slot[kRankAxis], common, origin});
  return common;
}

void Rule::allow_ranks(Slot slot, std::initializer_list<int> ranks, std::string_view advice) {
  if (rank(slot) == 0 || std::ranges::count(ranks, rank(slot)) > 0) return;
  const std::string others = join(std::span(ranks.begin(), ranks.end() - 1), ", ");
  Diagnostic error{Code::Constraint, formatted("`{}` needs {} to be rank {}{}{}, but it is rank {}", node().op->name,
                                               facts_.dim_text(node_, slot[kRankAxis]), others,
                                               others.empty() ? "" : " or ", *std::rbegin(ranks), rank(slot))};
  error.help(std::string(advice));
  throw Contradiction{error, {facts_.fact(slot[kRankAxis])}};
}

int Rule::axis_argument(std::string_view name, int rank, bool allow_batch) const {
  const Index given = integer(name);
  const Index axis = given < 0 ? given + rank : given;
  if (axis >= (allow_batch ? 0 : 1) && axis < rank) return static_cast<int>(axis);
  const Span span = facts_.draft.nodes[node_].argument_spans[position(name)];
  const std::string problem = axis == 0 ? formatted("the batch axis, which `{}` cannot work along", node().op->name)
                                        : formatted("no axis of a tensor of rank {}", rank);
  throw Contradiction{Diagnostic{Code::Argument, formatted("`{}={}` is {}", name, given, problem), {}, span}.help(
      formatted("the batch is axis 0, and the last axis is {} or -1", rank - 1))};
}

void Rule::set(Dim dim, Index value, std::optional<Dim> from, Code code) {
  Provenance origin{node_};
  if (from && known(*from)) origin.from = located(*from);
  if (const std::optional<Dim> at = located(dim)) facts_.state({*at, value, origin}, code);
}

void Rule::equal(Dim a, Dim b) {
  if (const auto value = known(a)) set(b, *value, a);
  if (const auto value = known(b)) set(a, *value, b);
}

void Rule::same_shape(Slot a, Slot b) {
  if (rank(a) == 0) std::swap(a, b);
  if (rank(a) == 0) return;
  facts_.state({b[kRankAxis], rank(a), {.node = node_, .from = a[kRankAxis]}});
  for (int axis = 0; axis < rank(a); ++axis) equal(a[axis], b[axis]);
}

void Rule::same_except(int axis) {
  const std::vector<Slot> all = ports();
  for (int other = 0; other < kMaxRank; ++other) {
    if (other == (axis < 0 ? axis + rank(all[0]) : axis)) continue;
    const auto first = std::ranges::find_if(all, [&](Slot slot) { return known(slot[other]).has_value(); });
    if (first == all.end()) continue;
    for (const Slot slot : all) equal((*first)[other], slot[other]);
  }
}

void Rule::bind(std::string_view name, Dim dim) {
  if (!has(name)) {
    if (const auto value = known(dim)) settle(name, *value);
  } else if (const std::optional<Dim> at = located(dim)) {
    facts_.state({*at, integer(name), {node_, static_cast<int>(position(name))}});
  }
}

void Rule::affine(Dim y, Index a, Dim x, Index b) {
  if (const auto value = known(x)) return set(y, saturated(Wide{a} * *value + b), x);
  const auto value = known(y);
  if (!value) return;
  const Wide scaled = Wide{*value} - b;
  if (scaled % a != 0) {
    const Index remainder = (b % a + a) % a;
    needs(y, formatted("{}a multiple of {}", remainder == 0 ? "" : formatted("{} more than ", remainder), a));
  }
  set(x, saturated(scaled / a), y);
}

void Rule::sum(Dim total, const std::vector<Dim>& parts) {
  Wide sum_known = 0;
  std::optional<Dim> open;
  for (const Dim part : parts) {
    if (const auto value = known(part)) {
      sum_known += *value;
    } else if (std::exchange(open, part)) {
      return;
    }
  }
  if (!open) return set(total, saturated(sum_known));
  if (const auto value = known(total)) set(*open, saturated(*value - sum_known), total);
}

void Rule::same_count(Slot a, Slot b) {
  if (rank(a) == 0 || rank(b) == 0) return;
  struct Count {
    Index product = 1;
    std::vector<int> open;
  };
  const auto count = [&](Slot slot) {
    Count result;
    for (int axis = 1; axis < rank(slot); ++axis) {
      result.product *= known(slot[axis]).value_or(1);
      if (!known(slot[axis])) result.open.push_back(axis);
    }
    return result;
  };
  if (!count(a).open.empty()) std::swap(a, b);
  const Count source = count(a);
  const Count target = count(b);
  if (!source.open.empty() || target.open.size() > 1) return;
  if (target.open.empty() ? source.product == target.product : source.product % target.product == 0) {
    if (!target.open.empty()) set(b[target.open[0]], source.product / target.product, {}, Code::Reshape);
    return;
  }
  const Graph& graph = facts_.graph;
  reject(Code::Reshape,
         formatted("`{}` keeps every element, but {} has {} per example and {} has {}{}", node().op->name,
                   graph.shape_text(a.tensor), source.product, graph.shape_text(b.tensor),
                   target.open.empty() ? "" : "a multiple of ", target.product),
         {a[-1], b[-1]});
}

void Rule::window(Dim y, Dim x, const Window& window) {
  const Wide reach = Wide{window.dilation} * (window.size - 1) + 1;
  const std::optional<Dim> input = located(x);
  if (const auto extent = known(x)) {
    const Wide room = Wide{*extent} + window.padding - reach;
    if (room >= 0) return set(y, saturated(room / window.stride + 1), x);
    Diagnostic error{Code::Constraint,
                     formatted("`{}` has a window of {}, but {} is only {}{}", node().op->name, saturated(reach),
                               facts_.dim_text(node_, *input), *extent,
                               window.padding == 0 ? "" : formatted(", or {} when padded", saturated(room + reach)))};
    error.help(facts_.graph.tensors[x.tensor].node < 0
                   ? "channels come before the other axes, as in `B,3,32,32`; if they do, pad or use a smaller window"
                   : "pad, use a smaller window, or shrink the tensor less before this call");
    throw Contradiction{error, {facts_.fact(*input)}};
  }
  const auto count = known(y);
  if (!count || !input) return;
  const Wide least = Wide{*count - 1} * window.stride + reach - window.padding;
  const Interval interval{std::max<Index>(saturated(least), 1), saturated(least + window.stride - 1)};
  if (interval.high < 1) return set(x, interval.high, y);
  facts_.narrow(*input, interval, {.node = node_, .from = located(y)});
}

void Rule::broadcast(Slot result, Slot a, Slot b) {
  const int common = same_rank();
  for (int axis = 1; axis < common; ++axis) {
    const auto require_fit = [&](Dim first, Dim second, bool second_may_be_1) {
      const Index one = *known(first);
      const Index other = *known(second);
      if (one == other || one == 1 || (second_may_be_1 && other == 1)) return;
      reject(Code::Constraint,
             formatted("`{}` cannot broadcast {}, which is {}, {} {}, which is {}", node().op->name,
                       facts_.dim_text(node_, first), one, second_may_be_1 ? "with" : "to",
                       facts_.dim_text(node_, second), other),
             {first, second});
    };
    if (known(a[axis]) && known(b[axis])) {
      require_fit(a[axis], b[axis], true);
      equal(known(a[axis]) == 1 ? b[axis] : a[axis], result[axis]);
    } else if (known(result[axis])) {
      for (const auto& [one, other] : {std::pair(a[axis], b[axis]), std::pair(b[axis], a[axis])}) {
        if (known(one)) require_fit(one, result[axis], false);
        if (known(one) == 1 || known(result[axis]) == 1) equal(result[axis], other);
      }
    }
  }
}

void Rule::divisible(Dim dim, Index divisor, std::string_view what) {
  if (known(dim).value_or(0) % divisor != 0) needs(dim, formatted("a multiple of {}", what));
}

void Rule::divisible(Dim dim, std::string_view name) {
  if (known(dim).value_or(0) % integer(name) != 0) needs(dim, formatted("a multiple of `{}={}`", name, integer(name)));
}

void Rule::settle(std::string_view name, ArgValue value) { facts_.settle(node_, position(name), std::move(value)); }

void Rule::needs(Dim dim, std::string_view wanted) const {
  const Claim claim = facts_.fact(*located(dim));
  reject(Code::Constraint,
         formatted("`{}` needs {} to be {}, but it is {}", node().op->name, facts_.dim_text(node_, claim.dim), wanted,
                   facts_.value_text(claim)),
         {dim});
}

void Rule::reject(Code code, std::string message, std::initializer_list<Dim> about) const {
  std::vector<Claim> claims;
  for (const Dim dim : about) {
    if (known(dim)) claims.push_back(facts_.fact(*located(dim)));
  }
  throw Contradiction{{code, std::move(message)}, claims};
}

}  // namespace netc
