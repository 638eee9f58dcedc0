#include "fuzz.h"
#include "graph/resolve.h"
#include "ops/catalogue.h"
#include "report/diagnostic_text.h"

void netc::fuzz(std::string_view input) {
  const Script script = read_script("fuzz.net", input, catalogue());
  // The length picks the input's rank, so that every operator can be reached. One rank is left to inference.
  const std::vector<Shape> shapes{{}, {kSymbolicBatch, 8}, {kSymbolicBatch, 4, 16}, {kSymbolicBatch, 4, 8, 8}, {6, 8}};
  const Graph graph = resolve(script, {.inputs = {{.shape = shapes[input.size() % shapes.size()]}}}, catalogue());
  require(diagnostics_text(graph.diagnostics, &script, false).size() < 20'000);
  require(!graph.ok() || !graph.program.outputs.empty());
}
