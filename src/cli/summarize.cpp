#include "cli/cli.h"
#include "cli/commands.h"
#include "model/model.h"
#include "report/json.h"
#include "report/summary.h"

namespace netc {
namespace {

std::string summary(const Graph& graph, const Options& options) {
  if (options.format == Format::Json) {
    std::vector<std::string> keys;
    keys.reserve(graph.program.weights.size());
    for (const WeightDecl& weight : graph.program.weights) keys.push_back(canonical_key(graph.program, weight));
    return summary_json(graph, keys);
  }
  if (graph.nodes.empty() && !graph.ok()) return "";
  switch (options.format) {
    case Format::Markdown: return summary_markdown(graph, options.costs);
    case Format::Mermaid: return summary_mermaid(graph, options.costs);
    case Format::Svg: return summary_svg(graph);
    default: return summary_text(graph, options.costs);
  }
}

}  // namespace

int summarize_command(const Options& options, Console& console) {
  Model model(options.model);
  const Graph& graph = model.graph();
  if (graph.ok() && !options.model.weights.empty()) model.load_weights();  // Weights that were asked for must fit.
  console.print(summary(graph, options));
  console.report(graph.diagnostics, &model.script());
  return exit_status(graph.diagnostics);
}

}  // namespace netc
