#include "graph/wiring.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "base/wording.h"
#include "lang/spelling.h"

namespace netc {
namespace {

/// The nodes that must come before this one.
std::vector<int> prerequisites(const Draft& draft, int node) {
  std::vector<int> result;
  for (const Link& input : draft.graph.nodes[node].inputs) result.push_back(draft.graph.tensors[input.tensor].node);
  for (const Tie& tie : draft.nodes[node].ties) result.push_back(tie.source);
  std::erase(result, -1);
  return result;
}

/// A tie names its source by the node's name, or else by a variable. Returns whether any is not earlier than its user.
bool find_tie_sources(Draft& draft) {
  const int count = static_cast<int>(draft.nodes.size());
  std::unordered_map<std::string_view, int> named;
  for (int node = 0; node < count; ++node) named.emplace(draft.graph.nodes[node].name, node);
  for (int node = 0; node < count; ++node) named.emplace(draft.nodes[node].variable, node);
  named.erase("");

  bool looks_ahead = false;
  for (int node = 0; node < count && !draft.diagnostics.full(); ++node) {
    for (Tie& tie : draft.nodes[node].ties) {
      if (const auto found = named.find(tie.source_name()); found != named.end()) {
        tie.source = found->second;
        looks_ahead |= tie.source >= node;
        continue;
      }
      draft.nodes[node].failed = true;
      const Span call = draft.graph.nodes[node].span;
      if (!draft.diagnostics.wants(Code::Binding, call)) continue;
      const auto names = words_in(draft.graph.nodes, &Node::name);
      const std::string_view name = tie.source_name();
      draft.report(
          {Code::Binding, formatted("there is no node {} to tie to{}", code_quote(name), did_you_mean(name, names))},
          node);
    }
  }
  return looks_ahead;
}

/// The script's order, but for nodes that wait for a later one. It is short if they wait for each other.
std::vector<int> dependency_order(const Draft& draft) {
  const int count = static_cast<int>(draft.nodes.size());
  std::vector<std::vector<int>> followers(count);
  std::vector<int> waiting(count);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int node = 0; node < count; ++node) {
    for (const int earlier : prerequisites(draft, node)) {
      followers[earlier].push_back(node);
      ++waiting[node];
    }
    if (waiting[node] == 0) ready.push(node);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int follower : followers[order.back()]) {
      if (--waiting[follower] == 0) ready.push(follower);
    }
  }
  return order;
}

void put_tie_sources_first(Draft& draft) {
  const std::vector<int> order = dependency_order(draft);
  std::vector<int> position(draft.nodes.size(), -1);
  for (std::size_t i = 0; i < order.size(); ++i) position[order[i]] = static_cast<int>(i);
  if (const auto stuck = std::ranges::find(position, -1); stuck != position.end()) {
    draft.report(Diagnostic{Code::Binding, "this node is tied to one that cannot come before it"}.help(
                     "put `tie=` on the later of the two nodes"),
                 static_cast<int>(stuck - position.begin()));
    for (NodeDraft& node : draft.nodes) node.ties.clear();
    return;
  }
  std::vector<Node> nodes;
  std::vector<NodeDraft> drafts;
  for (const int node : order) {
    nodes.push_back(std::move(draft.graph.nodes[node]));
    drafts.push_back(std::move(draft.nodes[node]));
    for (Tie& tie : drafts.back().ties) tie.source = tie.source < 0 ? -1 : position[tie.source];
  }
  draft.graph.nodes = std::move(nodes);
  draft.nodes = std::move(drafts);
  for (GraphTensor& tensor : draft.graph.tensors) {
    if (tensor.node >= 0) tensor.node = position[tensor.node];
  }
}

/// Whatever reaches no output ends in something that nothing reads, and only that end is reported.
void reject_unused(Draft& draft) {
  const Graph& graph = draft.graph;
  std::vector<bool> tensor_used(graph.tensors.size());
  for (const Link& output : graph.outputs) tensor_used[output.tensor] = true;
  for (const Node& node : graph.nodes) {
    for (const Link& input : node.inputs) tensor_used[input.tensor] = true;
  }
  const auto is_used = [&](const Link& link) { return tensor_used[link.tensor]; };
  for (int node = 0; node < std::ssize(graph.nodes) && !draft.diagnostics.full(); ++node) {
    if (!draft.nodes[node].tied_by.empty() || std::ranges::any_of(graph.nodes[node].outputs, is_used)) continue;
    Diagnostic error{Code::Binding, formatted("the result of this `{}` is never used", graph.nodes[node].op->name)};
    const std::string_view variable = draft.nodes[node].variable;
    if (is_plain_name(variable) && variable != "out") {
      error.help("remove it, pass it to a later call, or make it an output: " +
                 code_quote(formatted("--output {}", variable)));
    } else {
      error.help("every call must lead to an output: remove it, or assign its result and pass that on");
    }
    draft.report(error, graph.nodes[node].span, draft.nodes[node].frame);  // The node itself is sound.
  }
  for (std::size_t port = 0; port < graph.inputs.size(); ++port) {
    if (is_used(graph.inputs[port])) continue;
    const PortDecl& declared = draft.contract.inputs[port];
    draft.diagnostics.error(Code::Binding, declared.span, "the input `{}` is never used", graph.inputs[port].name)
        .note("it is declared by " + origin_text(declared));
  }
}

}  // namespace

void check_wiring(Draft& draft) {
  const auto has_ties = [](const NodeDraft& node) { return !node.ties.empty(); };
  if (std::ranges::any_of(draft.nodes, has_ties) && find_tie_sources(draft)) put_tie_sources_first(draft);
  for (int node = 0; node < std::ssize(draft.nodes); ++node) {
    for (const Tie& tie : draft.nodes[node].ties) {
      if (tie.source >= 0) draft.nodes[tie.source].tied_by.emplace_back(node, &tie);
    }
  }
  if (draft.diagnostics.empty()) reject_unused(draft);
}

}  // namespace netc
