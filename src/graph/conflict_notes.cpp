#include "graph/conflict_notes.h"

#include <algorithm>

#include "base/wording.h"

namespace netc {
namespace {

constexpr std::size_t kPortsShown = 4;
constexpr std::size_t kPassedShown = 3;
constexpr int kChangesShown = 3;

std::string shapes_of(const Graph& graph, const std::vector<Link>& ports, bool with_names) {
  std::vector<std::string> shapes;
  for (const Link& port : std::span(ports).first(std::min(ports.size(), kPortsShown))) {
    shapes.push_back((with_names ? port.name + "=" : "") + graph.shape_text(port.tensor));
  }
  if (ports.size() > kPortsShown) shapes.emplace_back("...");
  return join(shapes, with_names ? ", " : " and ");
}

/// Its message is empty if the source is only the rule of `node`, of which the error itself speaks.
Note source_note(const Claim& claim, int node, const Facts& facts) {
  const Provenance& origin = claim.origin;
  const std::string value = facts.value_text(claim);
  if (origin.port != nullptr) return {value + " comes from " + origin_text(*origin.port), origin.port->span};
  if (origin.node < 0) return {};
  const Node& maker = facts.graph.nodes[origin.node];
  if (origin.argument >= 0) {
    const std::string_view argument = maker.op->args[origin.argument].name;
    if (std::ranges::count(facts.graph.nodes[origin.node].from_weights, origin.argument) > 0) {
      return {formatted("{} comes from the stored weights of {}", value, code_quote(maker.name))};
    }
    if (const Span span = facts.draft.nodes[origin.node].argument_spans[origin.argument]; span.line > 0) {
      return {formatted("{} comes from this `{}`", value, argument), span};
    }
  }
  if (origin.node == node) return {};
  if (facts.graph.tensors[claim.dim.tensor].node == origin.node) {
    return {
        formatted("{} comes from this `{}` of {}", value, maker.op->name, shapes_of(facts.graph, maker.inputs, false)),
        maker.span};
  }
  return {formatted("{} is what this `{}` needs to give {}", value, maker.op->name,
                    shapes_of(facts.graph, maker.outputs, false)),
          maker.span};
}

/// ", through `relu` and `tanh`", for the operators that passed a value on unchanged, the last one first.
std::string route_text(std::vector<std::string_view> passed) {
  if (passed.empty()) return "";
  std::ranges::reverse(passed);
  return ", through " +
         (passed.size() > kPassedShown ? count_of(std::ssize(passed), "node") : quoted_list(passed, "and"));
}

bool already_says(const Diagnostic& diagnostic, const Note& note) {
  return !note.message.empty() && std::ranges::any_of(diagnostic.notes, [&](const Note& other) {
    return other.span.line == note.span.line && other.span.column == note.span.column &&
           other.message.starts_with(note.message);
  });
}

/// Follows a value back to its source, with a note wherever it changed on the way.
void trace(Claim claim, int node, const Facts& facts, Diagnostic& diagnostic) {
  std::vector<std::string_view> passed;
  for (int changes = 0;;) {
    const std::optional<Claim> earlier =
        claim.origin.from ? std::optional(facts.fact(*claim.origin.from)) : std::nullopt;
    if (earlier && earlier->value == claim.value) {
      if (claim.origin.node != node) passed.push_back(facts.graph.nodes[claim.origin.node].op->name);
    } else if (!earlier || ++changes <= kChangesShown) {
      Note note = source_note(claim, node, facts);
      if (already_says(diagnostic, note)) return;
      if (!note.message.empty()) {
        if (earlier && changes == kChangesShown) note.message += ", and so on";
        if (changes <= kChangesShown) note.message += route_text(passed);
        diagnostic.notes.push_back(note);
      }
      passed.clear();
    }
    if (!earlier) return;
    claim = *earlier;
  }
}

}  // namespace

Diagnostic explained(const Contradiction& contradiction, int node, const Facts& facts) {
  Diagnostic diagnostic = contradiction.diagnostic;
  for (const Claim& claim : contradiction.claims) trace(claim, node, facts, diagnostic);
  if (node < 0 || diagnostic.code == Code::Pretrained) return diagnostic;
  const Node& at = facts.graph.nodes[node];
  return diagnostic.note(formatted("{} has {} -> {}", code_quote(at.name), shapes_of(facts.graph, at.inputs, true),
                                   shapes_of(facts.graph, at.outputs, true)));
}

}  // namespace netc
