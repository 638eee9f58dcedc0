// The solver's messages: what conflicts and where each side came from, or what is open and what would settle it.

#include <algorithm>

#include "graph/solver.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr std::size_t kPortsShown = 4;

std::string shapes_of(const Graph& graph, const std::vector<Link>& ports, bool with_names) {
  std::vector<std::string> shapes;
  for (const Link& port : std::span(ports).first(std::min(ports.size(), kPortsShown))) {
    shapes.push_back((with_names ? port.name + "=" : "") + graph.shape_text(port.tensor));
  }
  if (ports.size() > kPortsShown) shapes.emplace_back("...");
  return join(shapes, with_names ? ", " : " and ");
}

/// A shape as `--input` or `--output` takes it, with N for what is open.
std::string flag_text(const Graph& graph, std::string_view flag, const Link& port) {
  std::vector<std::string> extents{"B"};
  const Shape& shape = graph.tensors[port.tensor].shape;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    extents.push_back(shape[axis] == kUnknown ? "N" : std::to_string(shape[axis]));
  }
  if (shape.empty()) extents.emplace_back("...");
  const bool is_default = port.name == (flag == "--input" ? "x" : "output");
  return formatted("{} {}{}", flag, is_default ? "" : port.name + "=", join(extents, ","));
}

/// An argument that is still open, and that a script would usually give, such as `out_features`.
const Arg* open_argument(const Node& node) {
  for (std::size_t i = 0; i < node.values.size(); ++i) {
    if (node.op->args[i].is_positional && std::holds_alternative<std::monostate>(node.values[i])) {
      return &node.op->args[i];
    }
  }
  return nullptr;
}

}  // namespace

std::string Solver::dim_text(int node, Dim dim) const {
  std::string port = draft_.port_text(node, dim.tensor);
  if (dim.axis == kRankAxis) return port;
  return dim.axis == 0 ? "the batch of " + port : formatted("axis {} of {}", dim.axis, port);
}

std::string Solver::value_text(const Claim& claim) const {
  if (claim.dim.axis == kRankAxis) return formatted("rank {}", claim.value);
  return claim.dim.axis == 0 ? draft_.graph.batch_text(claim.value) : std::to_string(claim.value);
}

void Solver::conflict(const Claim& claim, Code code) const {
  const Claim old = fact(claim.dim);
  const int node = claim.origin.node;
  std::string message;
  if (node < 0) {
    message = formatted("one tensor is declared with both {} and {}{}", value_text(old), value_text(claim),
                        claim.dim.axis == kRankAxis ? "" : formatted(" on axis {}", claim.dim.axis));
    if (draft_.graph.nodes.empty()) message = "the script runs no operator, so " + message;
  } else if (const std::string_view op = draft_.graph.nodes[node].op->name;
             draft_.graph.tensors[claim.dim.tensor].node == node) {
    message = formatted("`{}` makes {} {}, but it must be {}", op, dim_text(node, claim.dim), value_text(claim),
                        value_text(old));
  } else {
    message = formatted("`{}` needs {} to be {}, but it is {}", op, dim_text(node, claim.dim), value_text(claim),
                        value_text(old));
  }
  Contradiction contradiction{{code, message}, {claim, old}};
  if (claim.dim.axis == kRankAxis && node >= 0) {
    const Node& at = draft_.graph.nodes[node];
    if (at.args().declares("shape")) {
      contradiction.diagnostic.help("`shape` leaves out the batch axis, which the rank counts");
    } else if (at.op->shape.find('[') != std::string_view::npos) {
      contradiction.diagnostic.help(formatted("`{}` maps {}", at.op->name, at.op->shape));
    }
  }
  throw Contradiction(contradiction);
}

void Solver::out_of_range(const Claim& claim, Code code) const {
  const std::string_view rule = claim.dim.axis == kRankAxis ? "a tensor has rank 2 to 5"
                                : claim.value < 1           ? "an extent is at least 1"
                                : claim.dim.axis == 0       ? "the limit is 1024*B"
                                                            : "an extent is below 2^31";
  const int node = claim.origin.node;
  throw Contradiction{{code, formatted("`{}` would make {} {}, but {}", draft_.graph.nodes[node].op->name,
                                       dim_text(node, claim.dim), value_text(claim), rule)},
                      {claim.origin.from ? fact(*claim.origin.from) : claim}};
}

void Solver::report(int node, Contradiction contradiction) {
  Diagnostic& diagnostic = contradiction.diagnostic;
  if (node >= 0) {
    draft_.nodes[node].failed = true;
    if (!draft_.diagnostics.wants(diagnostic.code, draft_.graph.nodes[node].span)) return;
  }
  for (const Claim& claim : contradiction.claims) trace(claim, node, diagnostic);
  if (node < 0) {
    draft_.diagnostics.add(diagnostic);
    return;
  }
  if (const Node& at = draft_.graph.nodes[node]; diagnostic.code != Code::Pretrained) {
    diagnostic.note(formatted("{} has {} -> {}", code_quote(at.name), shapes_of(draft_.graph, at.inputs, true),
                              shapes_of(draft_.graph, at.outputs, true)));
  }
  draft_.report(diagnostic, node);
}

/// Follows a value back to its source, with a note wherever it changed on the way.
void Solver::trace(Claim claim, int node, Diagnostic& diagnostic) const {
  constexpr int kChangesShown = 3;
  std::vector<std::string_view> passed;
  for (int changes = 0;;) {
    const std::optional<Claim> earlier = claim.origin.from ? std::optional(fact(*claim.origin.from)) : std::nullopt;
    if (earlier && earlier->value == claim.value) {
      if (claim.origin.node != node) passed.push_back(draft_.graph.nodes[claim.origin.node].op->name);
    } else if (!earlier || ++changes <= kChangesShown) {
      Note note = source_note(claim, node);
      const auto says_the_same = [&](const Note& other) {
        return other.span.line == note.span.line && other.span.column == note.span.column &&
               other.message.starts_with(note.message);
      };
      if (!note.message.empty() && std::ranges::any_of(diagnostic.notes, says_the_same)) return;
      if (earlier && changes == kChangesShown) note.message += ", and so on";
      constexpr std::size_t kPassedShown = 3;
      std::ranges::reverse(passed);
      if (!passed.empty() && changes <= kChangesShown) {
        note.message += ", through " + (passed.size() > kPassedShown ? count_of(std::ssize(passed), "node")
                                                                     : quoted_list(passed, "and"));
      }
      if (!note.message.empty()) diagnostic.notes.push_back(note);
      passed.clear();
    }
    if (!earlier) return;
    claim = *earlier;
  }
}

/// Its message is empty if the source is only the rule of `node`, of which the error itself speaks.
Note Solver::source_note(const Claim& claim, int node) const {
  const Origin& origin = claim.origin;
  const std::string value = value_text(claim);
  if (origin.port != nullptr) return {value + " comes from " + Draft::origin_text(*origin.port), origin.port->span};
  if (origin.node < 0) return {};
  const Node& maker = draft_.graph.nodes[origin.node];
  if (origin.argument >= 0) {
    const std::string_view argument = maker.op->args[origin.argument].name;
    if (from_weights_.contains({origin.node, origin.argument})) {
      return {formatted("{} comes from the stored weights of {}", value, code_quote(maker.name))};
    }
    if (const Span span = draft_.nodes[origin.node].argument_spans[origin.argument]; span.line > 0) {
      return {formatted("{} comes from this `{}`", value, argument), span};
    }
  }
  if (origin.node == node) return {};
  if (draft_.graph.tensors[claim.dim.tensor].node == origin.node) {
    return {
        formatted("{} comes from this `{}` of {}", value, maker.op->name, shapes_of(draft_.graph, maker.inputs, false)),
        maker.span};
  }
  return {formatted("{} is what this `{}` needs to give {}", value, maker.op->name,
                    shapes_of(draft_.graph, maker.outputs, false)),
          maker.span};
}

/// A tensor that is open only because an earlier one is goes unreported.
void Solver::report_open_shapes() {
  const Graph& graph = draft_.graph;
  const auto is_open = [&](const Link& port) { return !graph.tensors[port.tensor].resolved(); };
  for (const Link& input : graph.inputs) {
    if (!is_open(input)) continue;
    const std::string flag = flag_text(graph, "--input", input);
    const bool has_rank = !shape(input.tensor).empty();
    draft_.diagnostics
        .error(Code::Ambiguous, {}, "{}the shape of the input `{}` is not known{}",
               graph.nodes.empty() ? "the script is empty, and " : "", input.name,
               has_rank ? " beyond " + graph.shape_text(input.tensor) : "")
        .help(formatted("declare it with `{0}`, or in the script with the comment `# netc: {0}`", flag));
  }
  for (int node = 0; node < std::ssize(graph.nodes) && !draft_.diagnostics.full(); ++node) {
    const Node& at = graph.nodes[node];
    const auto open = std::ranges::find_if(at.outputs, is_open);
    if (open == at.outputs.end() || std::ranges::any_of(at.inputs, is_open)) continue;
    if (draft_.diagnostics.wants(Code::Ambiguous, at.span)) draft_.report(open_shape(node, open->tensor), node);
  }
}

Diagnostic Solver::open_shape(int node, TensorId tensor) const {
  const Graph& graph = draft_.graph;
  const Node& at = graph.nodes[node];
  const int axis = static_cast<int>(std::ranges::find(shape(tensor), kUnknown) - shape(tensor).begin());
  Diagnostic error{Code::Ambiguous};
  error.message = shape(tensor).empty() ? formatted("nothing settles the rank of what this `{}` gives", at.op->name)
                                        : formatted("nothing settles axis {} of what this `{}` gives, {}", axis,
                                                    at.op->name, graph.shape_text(tensor));
  if (const auto found = intervals_.find({tensor, axis}); found != intervals_.end()) {
    error.note(
        formatted("any extent from {} to {} gives the same shapes further on", found->second.low, found->second.high));
  }

  std::vector<std::string> remedies;
  const Arg* argument = open_argument(at);
  if (argument != nullptr) {
    remedies.push_back(formatted("give `{}`, as in `{}(N)`", argument->name, at.op->name));
  } else if (at.args().declares("shape")) {
    remedies.emplace_back(at.op->name == "reshape" ? "list every extent after the batch, with -1 for one to work out"
                                                   : "list every extent after the batch");
  }
  if (const Link* output = output_that_would_settle(tensor)) {
    remedies.push_back(formatted("declare the output, as in `{}`", flag_text(graph, "--output", *output)));
  }
  if (argument != nullptr && !argument->weight.empty()) {
    const std::string key = formatted("{}.{}", at.name, words_of(argument->weight).back());
    remedies.push_back(formatted("pass `--weights` a file that holds {}", code_quote(key)));
  }
  for (std::size_t i = 0; i < remedies.size(); ++i) error.help((i > 0 ? "or " : "") + remedies[i]);
  return error;
}

/// An open output that the tensor reaches through open tensors, and past no other choice of width.
const Link* Solver::output_that_would_settle(TensorId tensor) const {
  const Graph& graph = draft_.graph;
  std::vector<bool> seen(graph.nodes.size());
  for (std::vector<TensorId> stack{tensor}; !stack.empty();) {
    const TensorId next = stack.back();
    stack.pop_back();
    if (graph.tensors[next].resolved()) continue;
    const auto output = std::ranges::find(graph.outputs, next, &Link::tensor);
    if (output != graph.outputs.end()) return &*output;
    for (const int reader : readers_[next]) {
      const Arg* choice = open_argument(graph.nodes[reader]);
      if (seen[reader] || (choice != nullptr && choice->name.starts_with("out_"))) continue;
      seen[reader] = true;
      for (const Link& result : graph.nodes[reader].outputs) stack.push_back(result.tensor);
    }
  }
  return nullptr;
}

}  // namespace netc
