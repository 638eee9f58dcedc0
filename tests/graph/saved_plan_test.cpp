#include <fstream>
#include <sstream>

#include "catch.h"
#include "graph/graphs.h"

namespace netc {
namespace {

/// What HNDL 0.10.0's `plan.to_json()` gave for a script of ours.
std::string saved_plan() {
  std::ostringstream text;
  text << std::ifstream(NETC_SOURCE_DIR "/tests/graph/branched.plan.json").rdbuf();
  return text.str();
}

std::string edited(std::string_view from, std::string_view to) {
  std::string plan = saved_plan();
  return plan.replace(plan.find(from), from.size(), to);
}

TEST_CASE("a saved plan is its network") {
  const Script script = read_script("plan.json", saved_plan(), catalogue());
  REQUIRE(script.contracts.size() == 1);
  CHECK(script.contracts[0].text == " --dtype float32 --input ids=B,4:int64 --output scores=B,9 --output joined=B,4,6");

  const Graph graph = resolve(script, {{{"ids", {B, 4}}}, {{"scores"}, {"joined"}}}, catalogue());
  REQUIRE(names_of(graph) == "table n1 n2 n3 n4 n5 n6 n7");
  CHECK(shapes_of(graph) == "[B, 4, 6] [B, 4, 2] [B, 4, 2] [B, 4, 6] [B, 4, 9] [B, 3, 2, 6] [B, 3, 1, 3] [B, 9]");
  CHECK(graph.nodes[2].args().is("approximate", "tanh"));
  CHECK(graph.nodes[6].op->name == "max_pool");
  CHECK(graph.program.weights[1].alias_of == 0);
  CHECK(graph.program.weights[0].initializer.scale == 0.5);
  CHECK(graph.outputs[1].tensor == graph.nodes[3].outputs[0].tensor);
}

TEST_CASE("a saved plan keeps what is frozen") {
  const auto trainable = [](std::string_view setting) {
    const std::string plan = edited(R"("trainability":{"default":null,"overrides":{}})", setting);
    return graph_of(plan, Contract{{{"ids", {B, 4}}}, {{"scores"}, {"joined"}}}).nodes.at(0).trainable_text;
  };
  CHECK(trainable(R"("trainability":{"default":null,"overrides":{}})").empty());
  CHECK(trainable(R"("trainability":{"default":false,"overrides":{}})") == "False");
  CHECK(trainable(R"("trainability":{"default":null,"overrides":{"weight":false}})") == "(weight=False)");
}

TEST_CASE("a damaged plan is refused") {
  const auto errors = [](const std::string& plan) { return errors_of(graph_of(plan, Contract{})); };
  CHECK(errors(saved_plan().substr(0, 500)) == "E_SCHEMA:0");
  CHECK(errors(R"({"input_shape": ["B", 3]})") == "E_SCHEMA:0");
  CHECK(errors(edited(R"("schema_version":1)", R"("schema_version":2)")) == "E_STATE_VERSION:0");
  CHECK(errors(edited("gelu@1", "example.gelu@1")) == "E_STATE_VERSION:0");
  CHECK(errors(edited(R"("id":"table")", R"("id":3)")) == "E_SCHEMA:0");
  CHECK(errors(edited(R"("id":"table")", R"("id":"a\nrelu")")) == "E_SCHEMA:0");
  CHECK(errors(edited(R"("tanh")", std::string(50000, '[') + std::string(50000, ']'))) == "E_SCHEMA:0");
  CHECK(errors(edited("node:n1/rest", "node:n7/out")) == "E_BINDING:0");
}

}  // namespace
}  // namespace netc
