#include "graph/open_shapes.h"

#include <algorithm>

#include "base/wording.h"

namespace netc {
namespace {

/// A shape as `--input` or `--output` takes it, with N for what is open.
std::string flag_text(const Graph& graph, std::string_view flag, const Link& port) {
  std::vector<std::string> extents{"B"};
  const Shape& shape = graph.tensors[port.tensor].shape;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    extents.push_back(shape[axis] == kUnknown ? "N" : std::to_string(shape[axis]));
  }
  if (shape.empty()) extents.emplace_back("...");
  const bool is_default = port.name == (flag == "--input" ? kDefaultInput : kDefaultOutput);
  return formatted("{} {}{}", flag, is_default ? "" : port.name + "=", join(extents, ","));
}

/// An argument that is still open, and that a script would usually give, such as `out_features`.
const Arg* open_argument(const Node& node) {
  for (std::size_t i = 0; i < node.values.size(); ++i) {
    if (node.op->args[i].is_positional && is_open(node.values[i])) {
      return &node.op->args[i];
    }
  }
  return nullptr;
}

/// An open output that the tensor reaches through open tensors, and past no other choice of width.
const Link* output_that_would_settle(TensorId tensor, const Facts& facts) {
  const Graph& graph = facts.graph;
  std::vector<bool> seen(graph.nodes.size());
  for (std::vector<TensorId> stack{tensor}; !stack.empty();) {
    const TensorId next = stack.back();
    stack.pop_back();
    if (graph.tensors[next].resolved()) continue;
    const auto output = std::ranges::find(graph.outputs, next, &Link::tensor);
    if (output != graph.outputs.end()) return &*output;
    for (const int reader : facts.readers(next)) {
      const Arg* choice = open_argument(graph.nodes[reader]);
      if (seen[reader] || (choice != nullptr && choice->name.starts_with("out_"))) continue;
      seen[reader] = true;
      for (const Link& result : graph.nodes[reader].outputs) stack.push_back(result.tensor);
    }
  }
  return nullptr;
}

Diagnostic open_shape(int node, TensorId tensor, const Facts& facts) {
  const Graph& graph = facts.graph;
  const Node& at = graph.nodes[node];
  const Shape& shape = facts.shape(tensor);
  const int axis = static_cast<int>(std::ranges::find(shape, kUnknown) - shape.begin());
  Diagnostic error{Code::Ambiguous};
  error.message = shape.empty() ? formatted("nothing settles the rank of what this `{}` gives", at.op->name)
                                : formatted("nothing settles axis {} of what this `{}` gives, {}", axis, at.op->name,
                                            graph.shape_text(tensor));
  if (const auto interval = facts.interval({tensor, axis})) {
    error.note(formatted("any extent from {} to {} gives the same shapes further on", interval->low, interval->high));
  }

  std::vector<std::string> remedies;
  const Arg* argument = open_argument(at);
  if (argument != nullptr) {
    const bool comes_first = argument->name == at.op->positional_names().front();
    const std::string call = comes_first ? "N" : formatted("..., {}=N", argument->name);
    remedies.push_back(formatted("give `{}`, as in `{}({})`", argument->name, at.op->name, call));
  } else if (at.args().declares("shape")) {
    remedies.emplace_back(at.op->name == "reshape" ? "list every extent after the batch, with -1 for one to work out"
                                                   : "list every extent after the batch");
  }
  if (const Link* output = output_that_would_settle(tensor, facts)) {
    remedies.push_back(formatted("declare the output, as in `{}`", flag_text(graph, "--output", *output)));
  }
  if (argument != nullptr && !argument->weight.empty()) {
    const std::string key = formatted("{}.{}", at.name, words_of(argument->weight).back());
    remedies.push_back(formatted("pass `--weights` a file that holds {}", code_quote(key)));
  }
  for (std::size_t i = 0; i < remedies.size(); ++i) error.help((i > 0 ? "or " : "") + remedies[i]);
  return error;
}

}  // namespace

void report_open_shapes(const Facts& facts) {
  const Graph& graph = facts.graph;
  const auto unresolved = [&](const Link& port) { return !graph.tensors[port.tensor].resolved(); };
  for (const Link& input : graph.inputs) {
    if (!unresolved(input)) continue;
    const std::string flag = flag_text(graph, "--input", input);
    const bool has_rank = !facts.shape(input.tensor).empty();
    facts.draft.diagnostics
        .error(Code::Ambiguous, {}, "{}the shape of the input `{}` is not known{}",
               graph.nodes.empty() ? "the script is empty, and " : "", input.name,
               has_rank ? " beyond " + graph.shape_text(input.tensor) : "")
        .help(formatted("declare it with `{0}`, or in the script with the comment `# netc: {0}`", flag));
  }
  for (int node = 0; node < std::ssize(graph.nodes) && !facts.draft.diagnostics.full(); ++node) {
    const Node& at = graph.nodes[node];
    const auto open = std::ranges::find_if(at.outputs, unresolved);
    if (open == at.outputs.end() || std::ranges::any_of(at.inputs, unresolved)) continue;
    if (facts.draft.diagnostics.wants(Code::Ambiguous, at.span)) {
      facts.draft.report(open_shape(node, open->tensor, facts), node);
    }
  }
}

}  // namespace netc
