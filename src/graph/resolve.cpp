#include "graph/resolve.h"

#include "graph/declared_ports.h"
#include "graph/dtypes.h"
#include "graph/expand.h"
#include "graph/lower.h"
#include "graph/saved_plan.h"
#include "graph/solver.h"
#include "graph/wiring.h"

namespace netc {
namespace {

void run_stages(Draft& draft, const SyntaxTree& tree) {
  expand(draft, tree);
  if (!draft.has_holes) check_wiring(draft);
  assign_dtypes(draft);
  infer_shapes(draft);
  if (!draft.has_holes) lower(draft);
}

}  // namespace

Script read_script(std::string file, std::string_view bytes, Catalogue catalogue) {
  const auto operators = words_in(catalogue, &OpDef::name);
  if (!looks_like_plan(bytes)) return parse_script(std::move(file), bytes, operators);
  try {
    Script script = parse_script(file, script_of_plan(bytes, catalogue), operators);
    script.from_plan = true;
    return script;
  } catch (Failure& failure) {
    failure.diagnostics.front().file = file;
    return {.file = std::move(file), .diagnostics = failure.diagnostics};
  }
}

Graph resolve(const Script& script, const Contract& contract, Catalogue catalogue) {
  Draft draft{contract, catalogue, {.dtype = contract.dtype}};
  declare_ports(draft);
  const bool sound_ports = draft.diagnostics.empty();
  for (const Diagnostic& diagnostic : script.diagnostics) draft.diagnostics.add(diagnostic);
  Graph& graph = draft.graph;
  try {
    if (sound_ports && script.tree) run_stages(draft, *script.tree);
  } catch (const Failure& fatal) {  // A limit, or an unreadable weights file.
    for (const Diagnostic& diagnostic : fatal.diagnostics) draft.diagnostics.add(diagnostic);
    draft.has_holes = true;
  }
  if (draft.has_holes) {
    // Such a graph has served to find more mistakes, but is not the script's network.
    graph.nodes.clear();
    graph.outputs.clear();
    graph.tensors.resize(graph.inputs.size());
    graph.program = {};
  }
  graph.diagnostics = draft.diagnostics.finish(script.file);
  for (Diagnostic& diagnostic : graph.diagnostics) {
    if (script.from_plan && diagnostic.span.line > 0) diagnostic.note("lines are those of the saved plan as a script");
  }
  return std::move(graph);
}

}  // namespace netc
