#include <cmath>

#include "catch.h"
#include "graph/graphs.h"

namespace netc {
namespace {

/// Each node with the nodes that it reads: "n2(n0,x)".
std::string wiring_of(std::string_view text) {
  const Graph graph = graph_of(text);
  return nodes_of(graph, [&](const Node& node) {
    std::vector<std::string> sources;
    for (const Link& input : node.inputs) {
      const int maker = graph.tensors[input.tensor].node;
      sources.push_back(maker < 0 ? "x" : graph.nodes[maker].name);
    }
    return formatted("{}({})", node.name, join(sources, ","));
  });
}

TEST_CASE("each call advances the current tensor, and assignment does not") {
  CHECK(wiring_of("sub(relu(), tanh())") == "n0(x) n1(n0) n2(n0,n1)");
  CHECK(wiring_of("sub(b=relu(), a=tanh(x))") == "n0(x) n1(x) n2(n1,n0)");
  CHECK(wiring_of("h = relu()\nkeep = x\nadd(keep, tanh())") == "n0(x) n1(n0) n2(x,n1)");
  CHECK(wiring_of("a, b = relu(), x\na, b = b, a\nconcat(a, b, x2=a)") == "n0(x) n1(x,n0,x)");
}

TEST_CASE("a macro sees its caller's variables and leaves them as they were") {
  CHECK(wiring_of("def f():\n  h = tanh(h)\nh = relu()\nadd(f(), h)") == "n0(x) f_0_n1(n0) n2(f_0_n1,n0)");
  CHECK(wiring_of("def f():\n  h = relu()\nf()\ntanh(h)") == "E_NAME:4");
}

TEST_CASE("a return inside a loop ends the macro") {
  CHECK(names_of(graph_of("def f():\n  for _ in range(3):\n    return relu()\n  tanh()\nf()")) == "f_0_n0");
}

TEST_CASE("nodes are named by position, loop and macro") {
  CHECK(names_of(graph_of("relu(name='a')\nrelu()")) == "a n1");
  CHECK(names_of(graph_of("for _ in range(2):\n  relu(name='a')\n  relu(name='a1')")) == "a0 a1_0 a1 a1_1");
  CHECK(names_of(graph_of("for w in (3, 4):\n  for _ in range(1): linear(w, name='fc')")) == "fc0_0 fc1_0");
  CHECK(names_of(graph_of("def f(): relu(name='a')\ndef g(): f(); f()\nf()\ng()")) == "f_0_a g_0_f_1_a g_0_f_2_a");
  CHECK(names_of(graph_of("def f(): relu(name='a')\nfor _ in range(2): f()")) == "f_0_a0 f_1_a1");
}

TEST_CASE("arguments come from positions, keywords, policies and defaults") {
  const Graph graph =
      graph_of("W = 8\nconv(W, policy='same3', bias=False)\nreshape(2, -1)\nmoe(4, 1, 9)", {B, 3, 4, 4});
  REQUIRE(graph.ok());
  const Args conv = graph.nodes[0].args();
  CHECK(conv.integer("out_channels") == 8);
  CHECK(conv.integer("in_channels") == 3);
  CHECK(conv.pair("kernel_size") == prim::Pair{3, 3});
  CHECK(conv.integer("groups") == 1);
  CHECK_FALSE(conv.flag("bias"));
  CHECK(to_string(graph.nodes[1].args().value("shape")) == "(2, 64)");
  CHECK(graph.nodes[2].args().integer("hidden") == 9);
}

TEST_CASE("each mistake has its code and its call's line") {
  const auto [text, errors] = GENERATE(table<std::string, std::string>({
      {"relu(h)", "E_NAME:1"},
      {"for w in (6,): linear(w)\nlinear(w)", "E_NAME:2"},
      {"relu(name='n1')\nrelu()", "E_NAME:2"},
      {"relu(name='a.b')", "E_NAME:1"},
      {"def Block(): relu()\nBlock()", "E_NAME:1"},
      {"linear(\n6,\nbias=None)", "E_ARGUMENT:1"},
      {"linear(6.0)", "E_ARGUMENT:1"},
      {"linear(True)", "E_ARGUMENT:1"},
      {"linear(6, out_features=6)", "E_ARGUMENT:1"},
      {"linear(6, x)", "E_ARGUMENT:1"},
      {"linear(99999999999999999999)", "E_RESOURCE:1"},
      {"def f(w): linear(w)\nf(0)", "E_ARGUMENT:1"},
      {"def f(w=3): linear(w)\nf()", "E_ARGUMENT:2"},
      {"conv(policy='same3', stride=2)", "E_POLICY_CONFLICT:1"},
      {"relu(policy='same3')", "E_POLICY_CONFLICT:1"},
      {"add(x)", "E_BINDING:1"},
      {"relu(x, x=x)", "E_BINDING:1"},
      {"concat(x0=x, x2=x)", "E_BINDING:1"},
      {"relu()\ntanh()\nrelu(x)", "E_BINDING:2"},
      {"for _ in range(2):\n  W = 6\n  linear(W)", "E_BINDING:2"},
      {"relu(x=3)", "E_CAPTURE:1"},
      {"a, = chunk(1)\nrelu()", "E_CURRENT:2"},
      {"split(3)", "E_CURRENT:1"},
      {"out = split(3)", "E_OUTPUT:1"},
      {"a, b, c = split(3)", "E_OUTPUT_ARITY:1"},
      {"cast('int64')\nrelu()", "E_DTYPE:2"},
      {"linear(6, init={'bias': 1e39})", "E_INITIALIZATION:1"},
      {"linear(6, init={'bias': normal(gain=1)})", "E_INITIALIZATION:1"},
      {"linear(6, init={'bias': orthogonal()})", "E_INITIALIZATION:1"},
      {"batch_norm(init={'running_var': 1})", "E_INITIALIZATION:1"},
      {"linear(6, trainable={'gain': False})", "E_TRAINABILITY:1"},
      {"linear(6, tie={'weight': 'n0'})", "E_SCHEMA:1"},
      {"linear(5)\nlinear(6, tie={'weight': 'n0.weight'})", "E_SCHEMA:2"},
      {"linear(6, tie={'weight': 'ghost.weight'})", "E_BINDING:1"},
      {"linear(6, tie={'weight': 'n1.weight'})\nlinear(6)", "E_BINDING:1"},
  }));
  CAPTURE(text);
  CHECK(errors_of(graph_of(text)) == errors);
}

TEST_CASE("independent mistakes come together, each once") {
  const Graph graph = graph_of("linear(3, in_features=5)\nh = rleu()\nfor _ in range(9): linear(h, bais=1)\nrelu(y)");
  CHECK(errors_of(graph) == "E_CONSTRAINT:1 E_SYNTAX:2 E_ARGUMENT:3 E_NAME:4");
  CHECK(graph.nodes.empty());
}

TEST_CASE("ports are named, typed and checked") {
  Contract contract{{{"mask", {B, 6}}, {"ids", {B, 6}}}, {{"y"}, {"same"}}};
  const Graph graph = graph_of("same = ids\nh = mean(embedding(ids, 9, 4), 2)\ny = where(mask, h, h)", contract);
  REQUIRE(graph.ok());
  CHECK(graph.tensors[0].dtype == DType::Bool);
  CHECK(graph.tensors[1].dtype == DType::Int64);
  CHECK(graph.outputs[1].tensor == graph.inputs[1].tensor);
  CHECK_FALSE(graph.is_chain());

  CHECK(errors_of(graph_of("relu()", Contract{{{"a", {B, 6}}, {"b", {B, 6}}}})) == "E_BINDING:0");
  CHECK(errors_of(graph_of("relu()", Contract{{{"relu", {B, 6}}}})) == "E_NAME:0");
  CHECK(errors_of(graph_of("relu()", Contract{{{"", {B, 6}}}, {{"y"}}})) == "E_OUTPUT:0");
  CHECK(errors_of(graph_of("relu()", Contract{{{"", {B, 6}, DType::Float16}}})) == "E_SCHEMA:0");
  CHECK(errors_of(graph_of("relu()", Contract{{{"", {B, 6}}}, {{"", {}, DType::Int64}}})) == "E_DTYPE:0");
  CHECK(errors_of(graph_of("relu()", Shape{B})) == "E_SCHEMA:0");
  CHECK(errors_of(graph_of("relu()", {4, 6}, {B, 6})) == "E_CONSTRAINT:0");
}

TEST_CASE("tied weights count once, and their source comes first") {
  const Graph graph = graph_of("a = linear(x, 6, tie={'weight': 'b.weight'})\nb = linear(x, 6)\nadd(a, b)");
  REQUIRE(names_of(graph) == "n1 n0 n2");
  CHECK(graph.program.weights[2].alias_of == 0);
  CHECK(graph.nodes[0].costs.parameters == 42);
  CHECK(graph.nodes[1].costs.parameters == 6);
}

TEST_CASE("init replaces a parameter's initialiser") {
  const Graph graph = graph_of("linear(6, init={'weight': kaiming_normal(mode='fan_out'), 'bias': 0.5})");
  REQUIRE(graph.ok());
  const Initializer& weight = graph.program.weights[0].initializer;
  CHECK(weight.kind == Initializer::FanNormal);
  CHECK(weight.fan == Initializer::Out);
  CHECK(weight.scale == std::sqrt(2.0));
  CHECK(graph.program.weights[1].initializer.mean == 0.5);
}

TEST_CASE("settings that mean the same are spelt the same") {
  const auto init_text = [](const std::string& init) {
    return graph_of("linear(6, init=" + init + ")").nodes.at(0).init_text;
  };
  CHECK(init_text("{'weight': normal(std=0.02, mean=1), 'bias': 0}") == "(bias=0, weight=normal(mean=1, std=0.02))");
  CHECK(init_text("{'bias': 0.0, 'weight': {'kind': 'normal', 'mean': 1, 'std': 0.019999999552965164}}") ==
        "(bias=0, weight=normal(mean=1, std=0.02))");
  CHECK(init_text("{'weight': kaiming_normal(a=0, mode='fan_in')}") == "(weight=kaiming_normal())");
}

TEST_CASE("a network of too many primitive steps is refused before they are made") {
  static int lowerings = 0;
  const OpDef heavy{.name = "heavy", .lower = [](Lowering& node) {
                      ++lowerings;
                      Value value = node.in();
                      for (int i = 0; i < 1024; ++i) value = value + value;
                      return value;
                    }};
  const auto errors = [&](int nodes) {
    const Script script = read_script("m.net", formatted("for _ in range({}): heavy()", nodes), {&heavy, 1});
    return errors_of(resolve(script, {{{.shape = {B, 6}}}}, {&heavy, 1}));
  };
  CHECK(errors(4096) == "E_RESOURCE:0");
  CHECK(lowerings < 40);
  CHECK(errors(64).empty());
}

TEST_CASE("expansion stops at its limits") {
  CHECK(errors_of(graph_of("for _ in range(65537): relu()")) == "E_RESOURCE:1");
  CHECK(errors_of(graph_of("for _ in range(18446744073709551617): relu()")) == "E_RESOURCE:1");
  std::string chain = "def m0(): relu()\n";
  for (int i = 1; i < 600; ++i) chain += formatted("def m{}(): m{}()\n", i, i - 1);
  CHECK(graph_of(chain + "m400()").ok());
  CHECK(graph_of(chain + "m599()").diagnostics.at(0).code == Code::Resource);
}

}  // namespace
}  // namespace netc
