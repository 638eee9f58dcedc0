// Every operator against HNDL's answers, which tools/oracles/record_operators.py recorded.

#include <algorithm>
#include <set>

#include "catch.h"
#include "engine_run.h"
#include "graph/resolve.h"
#include "noise.h"
#include "ops/catalogue.h"
#include "program/evaluator.h"
#include "records.h"

namespace netc {
namespace {

constexpr Index kBatch = 3;

Graph resolve_case(const Json& recorded) {
  const auto batched = [](Shape shape) {
    shape.insert(shape.begin(), kSymbolicBatch);
    return shape;
  };
  Contract contract{.dtype = dtype_named(recorded["dtype"].get<std::string>()).value_or(DType::Float32)};
  for (const auto& input : recorded["inputs"].items()) {
    contract.inputs.push_back(
        {input.key(), batched(input.value()[0]), dtype_named(input.value()[1].get<std::string>())});
  }
  for (const auto& output : recorded["outputs"].items()) {
    contract.outputs.push_back({output.key(), batched(output.value())});
  }
  return resolve(read_script("recorded", recorded["script"].get<std::string>(), catalogue()), contract, catalogue());
}

void check_results(const Program& program, const Json& recorded) {
  const std::string script = recorded["script"];
  const WeightLoader weights = [&](int index) {
    const WeightDecl& weight = program.weights[index];
    return weight_values(script + "nodes.n_" + program.nodes[weight.node] + "." + weight.path, weight.shape,
                         weight.dtype);
  };
  std::vector<Tensor> inputs;
  std::vector<Array> arrays;
  for (const Port& port : program.inputs) {
    Type type = program.type(port.value);
    type.shape[0] = kBatch;
    arrays.push_back(to_array(inputs.emplace_back(input_values(script + port.name, type.shape, type.dtype))));
  }
  const double tolerance = recorded["atol"];
  CHECK(distance_from_digest(evaluate(program, weights, arrays)[0], recorded["values"]) <= tolerance);
  for (const std::string_view isa : available_isas()) {
    CAPTURE(isa);
    CHECK(distance_from_digest(run_on_engine(program, weights, inputs, isa), recorded["values"]) <= tolerance);
  }
}

TEST_CASE("operators give HNDL's errors, weights and results") {
  const Json recorded = GENERATE(from_range(read_records("ops")));
  INFO(recorded.dump());
  const Graph graph = resolve_case(recorded);
  INFO((graph.ok() ? "" : graph.diagnostics[0].message));
  if (recorded.contains("error")) {
    const auto is_expected = [&](const Diagnostic& found) {
      return name_of(found.code) == recorded["error"].get<std::string>();
    };
    CHECK(std::ranges::any_of(graph.diagnostics, is_expected));
    return;
  }
  REQUIRE(graph.ok());
  CHECK(graph.program.weights.size() == recorded["tensors"].get<std::size_t>());
  CHECK(total_costs(graph.program).parameters == recorded["parameters"].get<Index>());
  check_results(graph.program, recorded);
}

TEST_CASE("every operator has a recorded result") {
  std::set<std::string_view> missing;
  for (const OpDef& op : catalogue()) missing.insert(op.name);
  for (const Json& recorded : read_records("ops")) {
    if (recorded.contains("error")) continue;
    for (const Node& node : resolve_case(recorded).nodes) missing.erase(node.op->name);
  }
  CHECK(join(missing, " ").empty());
}

}  // namespace
}  // namespace netc
