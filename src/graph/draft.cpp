#include "graph/draft.h"

#include <algorithm>

#include "base/wording.h"

namespace netc {

void Draft::report(Diagnostic diagnostic, Span call, int frame) {
  if (diagnostic.span.line != call.line) {
    if (diagnostic.span.line > 0) {
      diagnostic.notes.insert(diagnostic.notes.begin(), {"it is given here", diagnostic.span});
    }
    diagnostic.span = call;
  }
  constexpr int kFramesShown = 3;
  for (int shown = 0; frame >= 0 && shown < kFramesShown; frame = frames[frame].outer) {
    const Frame& at = frames[frame];
    if (at.repeats == 1) continue;
    diagnostic.note(at.macro.empty() ? formatted("in iteration {} of {} of this loop", at.iteration + 1, at.repeats)
                                     : "in this call of " + code_quote(at.macro),
                    at.span);
    ++shown;
  }
  std::ranges::stable_partition(diagnostic.notes, [](const Note& note) { return !note.is_help; });
  diagnostics.add(std::move(diagnostic));
}

void Draft::report(Diagnostic diagnostic, int node) {
  nodes[node].failed = true;
  report(std::move(diagnostic), graph.nodes[node].span, nodes[node].frame);
}

const PortDecl& Draft::declared_output(const Link& output) const {
  const auto named = std::ranges::find(contract.outputs, output.name, &PortDecl::name);
  return named != contract.outputs.end() ? *named : *std::ranges::find(contract.outputs, "", &PortDecl::name);
}

std::string Draft::port_text(int node, TensorId tensor) const {
  const bool is_result = graph.tensors[tensor].node == node;
  const std::vector<Link>& ports = is_result ? graph.nodes[node].outputs : graph.nodes[node].inputs;
  const std::string_view noun = is_result ? "result" : "input";
  if (ports.size() == 1) return formatted("its {}", noun);
  return formatted("{} `{}`", noun, std::ranges::find(ports, tensor, &Link::tensor)->name);
}

std::string origin_text(const PortDecl& port) { return port.origin.empty() ? "the declared port" : port.origin; }

bool is_plain_name(std::string_view name) {
  return !name.empty() && name[0] >= 'a' && name[0] <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

}  // namespace netc
