#include <map>

#include "catch.h"
#include "graph/graphs.h"

namespace netc {
namespace {

Contract with_weights(const Shape& input, std::map<std::string, Shape> stored) {
  Contract contract{{{.shape = input}}};
  contract.stored_shapes = [stored = std::move(stored)](std::string_view node, int, std::string_view path) {
    const auto found = stored.find(formatted("{}.{}", node, path));
    return found == stored.end() ? std::nullopt : std::optional(found->second);
  };
  return contract;
}

std::string notes_of(const Graph& graph) {
  std::string text;
  for (const Note& note : graph.diagnostics.at(0).notes) text += formatted("{}: {}\n", note.span.line, note.message);
  return text;
}

TEST_CASE("shapes flow backwards") {
  CHECK(shapes_of(graph_of("linear() / relu()", {B, 6}, {B, 2})) == "[B, 2] [B, 2]");
  CHECK(shapes_of(graph_of("add(x, linear())")) == "[B, 6] [B, 6]");
  CHECK(shapes_of(graph_of("concat(x, linear())", {B, 6}, {B, 10})) == "[B, 4] [B, 10]");
  CHECK(shapes_of(graph_of("linear() / pad(1, 2)", {B, 6}, {B, 10})) == "[B, 7] [B, 10]");
  CHECK(shapes_of(graph_of("linear() / reshape(5) / deconv(3, policy='up2')", {B, 6}, {B, 3, 8, 4})) ==
        "[B, 40] [B, 5, 4, 2] [B, 3, 8, 4]");
}

TEST_CASE("a strided window leaves an interval, and two can settle an extent") {
  const std::string start = "linear()\nh = reshape(2)\na = conv(1, kernel_size=3, stride=2)\n";
  Contract contract{{{"", {B, 3}}}, {{"a", {B, 1, 4, 4}}}};
  CHECK(errors_of(graph_of(start, contract)) == "E_AMBIGUOUS:1");
  contract.outputs.push_back({"b", {B, 2, 5, 5}});
  CHECK(shapes_of(graph_of(start + "b = max_pool(h, 2)", contract)).starts_with("[B, 200] [B, 2, 10, 10]"));
  contract.outputs[1].shape = {B, 2, 9, 9};
  CHECK(errors_of(graph_of(start + "b = max_pool(h, 2)", contract)) == "E_CONSTRAINT:4");
}

TEST_CASE("batches join and split") {
  const std::string text = "concat(x, x, x, axis=0)\na, b, c = chunk(3, dim=0)\nadd(a, c)";
  CHECK(shapes_of(graph_of(text)) == "[3*B, 6] [B, 6] [B, 6]");
  CHECK(errors_of(graph_of("out, b = chunk(2, dim=0)")) == "E_CONSTRAINT:1");

  const Graph concrete = graph_of("out, b, c = chunk(3, dim=0)", {6, 4});
  REQUIRE(shapes_of(concrete) == "[2, 4]");
  CHECK(concrete.batch == 2);
  CHECK(concrete.program.type(concrete.program.inputs[0].value).shape == Shape{3, 4});
}

TEST_CASE("a conflict is at the first node that meets it, and names both sources") {
  const Graph graph = graph_of("linear(5)\nrelu()\npad(1, 1)\ntanh()\nlinear(2, in_features=9)");
  REQUIRE(errors_of(graph) == "E_CONSTRAINT:5");
  CHECK(graph.diagnostics[0].message == "`linear` needs axis 1 of its input to be 9, but it is 7");
  CHECK(notes_of(graph) ==
        "5: 9 comes from this `in_features`\n"
        "3: 7 comes from this `pad` of [B, 5], through `tanh`\n"
        "1: 5 comes from this `out_features`, through `relu`\n"
        "0: `n4` has x=[B, 7] -> out=[B, ?]\n");
}

TEST_CASE("an extent that comes out as 0 is not taken for an unknown one") {
  CHECK(graph_of("out, rest = split(6)").diagnostics.at(0).message ==
        "`split` would make axis 1 of result `rest` 0, but an extent is at least 1");
}

TEST_CASE("an open width is reported once, and the sound nodes keep their costs") {
  const Graph graph = graph_of("linear(4)\nlinear()\nrelu()\nlinear(3)\nlinear(2)");
  CHECK(errors_of(graph) == "E_AMBIGUOUS:2");
  CHECK(graph.shape_text(graph.nodes[2].outputs[0].tensor) == "[B, ?]");
  CHECK(graph.nodes[0].costs.parameters == 28);
  CHECK_FALSE(graph.nodes[3].lowered);
  CHECK(graph.nodes[4].costs.parameters == 8);
}

TEST_CASE("an output is suggested only where it would help") {
  CHECK(notes_of(graph_of("linear() / relu()")).find("--output B,N") != std::string::npos);
  CHECK(notes_of(graph_of("linear() / linear()")).find("--output") == std::string::npos);
}

TEST_CASE("stored weights settle what the shapes leave open") {
  CHECK(shapes_of(graph_of("linear() / linear(3)",
                           with_weights({B, 6}, {{"n0.weight", {9, 6}}, {"n1.weight", {7, 9}}}))) == "[B, 9] [B, 3]");
  CHECK(shapes_of(graph_of("deconv(kernel_size=1, groups=2)",
                           with_weights({B, 4, 2, 2}, {{"n0.weight", {4, 3, 1, 1}}}))) == "[B, 6, 2, 2]");
  CHECK(shapes_of(graph_of("linear(spectral_norm=True)",
                           with_weights({B, 6}, {{"n0.parametrizations.weight.original", {1, 9, 6}}}))) == "[B, 9]");
  CHECK(shapes_of(graph_of("linear()", with_weights({B, 6}, {{"n0.weight", {6}}}))) == "[B, 1]");
  for (const char* key : {"n0.weight", "n1.weight"}) {
    const Graph tied =
        graph_of("embedding(9)\nlinear(9, tie={'weight': 'n0.weight'})", with_weights({B, 2}, {{key, {9, 4}}}));
    CHECK(shapes_of(tied) == "[B, 2, 4] [B, 2, 9]");
  }
}

TEST_CASE("sizes cannot overflow") {
  CHECK(errors_of(graph_of("h = x\nfor _ in range(70): h = concat(h, h)")) == "E_RESOURCE:2");
  CHECK(errors_of(graph_of("flatten()", Shape{B, kMaxExtent, kMaxExtent, kMaxExtent})).starts_with("E_RESOURCE"));
  CHECK(errors_of(graph_of("conv(1, kernel_size=2147483647, dilation=2147483647)", {B, 1, 4, 4})) == "E_CONSTRAINT:1");
}

TEST_CASE("the largest graph resolves from its far end") {
  const Graph graph = graph_of("linear()\nfor _ in range(65535): relu()", {B, 6}, {B, 2});
  REQUIRE(graph.ok());
  CHECK(graph.nodes.front().args().integer("out_features") == 2);
}

}  // namespace
}  // namespace netc
