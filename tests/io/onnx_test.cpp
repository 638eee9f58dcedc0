// The structure of exported files. tools/oracles/check_onnx.py checks their values, in ONNX Runtime.

#include <algorithm>
#include <cmath>

#include "io/files.h"
#include "io/onnx/model_file.h"
#include "io/onnx/translate.h"
#include "io/proto_fields.h"
#include "program/builder.h"
#include "program/fresh_weights.h"

namespace netc::testing {
namespace {

struct Exported : Folder {
  Program program;
  Builder b{program, DType::Float32};

  Exported() { b.begin_node("fc"); }

  Value weight(std::string_view name, const Shape& shape) {
    return b.parameter(name, shape, Initializer::table([](Index at) { return static_cast<double>(at); }));
  }

  std::string graph_of(Value result, Index limit = onnx::kLargestModel, const char* name = "y") {
    b.output(name, result);
    const auto nothing = [] {};
    onnx::write_model(onnx::translate(program, onnx::fixed_formulas(program), fresh_weights(program, 0)), "m.onnx",
                      nothing, limit);
    std::string graph = fields(contents("m.onnx"), {7}).at(0);
    check_wiring(graph, {""});
    return graph;
  }

  /// Each value is defined once, before it is read.
  static void check_wiring(const std::string& graph, std::set<std::string> defined) {
    const auto define = [&](const Texts& names) {
      for (const std::string& name : names) CHECK(defined.insert(name).second);
    };
    define(fields(graph, {11, 1}));
    define(fields(graph, {5, 8}));
    for (const std::string& node : fields(graph, {1})) {
      for (const std::string& name : fields(node, {1})) CHECK(defined.contains(name));
      for (const std::string& body : fields(node, {5, 6})) check_wiring(body, defined);
      define(fields(node, {2}));
    }
    for (const std::string& name : fields(graph, {12, 1})) CHECK(defined.contains(name));
  }

  static std::string operators(const std::string& graph) { return join(fields(graph, {1, 4}), " "); }

  static std::string integers(const std::string& graph, const std::string& name) {
    for (const std::string& attribute : fields(graph, {1, 5})) {
      if (fields(attribute, {1}) == Texts{name}) return join(fields(attribute, {8}), " ");
    }
    return "absent";
  }
};

TEST_CASE_METHOD(Exported, "a model has a dynamic batch, and its weights under their keys") {
  const Value x = b.input("x", {1, 3}, DType::Float32);
  b.map(Function::Tanh, x);
  const Value y = b.map(Function::Clamp, b.matmul(x, weight("weight", {3, 2})), 0, HUGE_VAL);
  const std::string graph = graph_of(b.concat({y, y}, 0));
  CHECK(operators(graph) == "Shape MatMul Relu Concat Identity");
  CHECK(fields(graph, {11, 2, 1, 2, 1, 2}) == Texts{"B"});
  CHECK(fields(graph, {12, 2, 1, 2, 1, 2}) == Texts{"2*B"});
  CHECK(fields(graph, {5, 8}) == Texts{"nodes.n_fc.weight"});
  CHECK(fields(graph, {5, 9}) == Texts{raw(ramp(6))});
  CHECK(fields(contents("m.onnx"), {8, 2}) == Texts{"20"});
  CHECK(names() == std::set<std::string>{"m.onnx"});
}

TEST_CASE_METHOD(Exported, "past the limit, large tensors go to a second file") {
  const Value x = b.input("x", {1, 300}, DType::Float32);
  const Value first = x * weight("a", {300});
  const Value second = first * weight("b", {300});
  const std::string graph = graph_of(second + weight("small", {1}), 2000);
  CHECK(fields(graph, {5, 13, 2}) == Texts{"m.onnx.data", "0", "1200", "m.onnx.data", "4096", "1200"});
  CHECK(fields(graph, {5, 9}) == Texts{raw(ramp(1))});
  CHECK(contents("m.onnx.data").substr(4096) == raw(ramp(300)));
}

TEST_CASE_METHOD(Exported, "narrow floats are widened between the ports, whose names stay distinct") {
  const std::string graph =
      graph_of(b.map(Function::Tanh, b.input("x", {1, 3}, DType::Float16)), onnx::kLargestModel, "x");
  CHECK(operators(graph) == "Shape Cast Tanh Cast");
  CHECK(fields(graph, {12, 1}) == Texts{"x_out"});
  CHECK(fields(graph, {12, 2, 1, 1}) == Texts{"10"});
}

TEST_CASE_METHOD(Exported, "padding at the far end follows from the result's extent") {
  const auto [conv, extent, pads, output_padding] = GENERATE(table<prim::Conv, Index, std::string, std::string>({
      {{.padding = {0, 2}}, 8, "2 0", "absent"},
      {{.stride = {1, 2}, .padding = {0, 1}}, 4, "1 1", "absent"},
      {{.stride = {1, 2}, .padding = {0, 1}, .transposed = true}, 16, "1 1", "1"},
      {{.dilation = {1, 2}, .transposed = true}, 13, "0 0", "absent"},
  }));
  const Value x = b.input("x", {1, 1, 8}, DType::Float32);
  const std::string graph = graph_of(b.conv(conv, x, weight("weight", {1, 1, 3}), {extent}));
  CHECK(integers(graph, "pads") == pads);
  CHECK(integers(graph, "output_padding") == output_padding);
}

TEST_CASE_METHOD(Exported, "a long sequence does not make a large file") {
  const Value x = b.input("x", {1, 10'000, 2, 4}, DType::Float32);
  const Value attended = b.attention({.causal = true}, x, x, x);
  const std::string graph = graph_of(b.scan(attended, x, x, x, b.slice(x, 3, 0, 1)));
  CHECK(integers(graph, "scan_input_axes") == "1 1 1 1 1");
  CHECK(graph.size() < 10'000);
}

TEST_CASE_METHOD(Exported, "the loader is not copied for each weight") {
  Value x = b.input("x", {1, 1}, DType::Float32);
  for (int layer = 0; layer < 10; ++layer) x = x * weight(std::to_string(layer), {1});
  b.output("y", x);
  const auto state = std::make_shared<Tensor>();
  const onnx::Graph graph =
      onnx::translate(program, onnx::fixed_formulas(program), [state](int /*index*/) { return *state; });
  CHECK(state.use_count() == 2);
}

TEST_CASE_METHOD(Exported, "each expert runs on its own rows") {
  const Value x = b.input("x", {1, 5, 2}, DType::Float32);
  const Value matrix = weight("weight", {2, 2});
  const std::string graph =
      graph_of(b.route({1, false, {Function::Gelu}, false, false}, x, x, {matrix, matrix, matrix, matrix}));
  CHECK(std::ranges::count(fields(graph, {1, 4}), "ScatterND") == 2);
  CHECK(std::ranges::count(fields(graph, {1, 4}), "Gemm") == 4);
}

}  // namespace
}  // namespace netc::testing
