// Formulas for extents must hold at every size, and not only at those that they were derived from.

#include "base/diagnostic.h"
#include "catch.h"
#include "graph/resolve.h"
#include "io/onnx/trials.h"
#include "pretrained/operator.h"
#include "program/builder.h"

namespace netc::testing {
namespace {

using onnx::Term;

Index value_at(const onnx::Algebra& algebra, onnx::Extent extent, Index size) {
  if (extent.is_fixed()) return extent.offset;
  const Term& term = algebra.terms()[extent.term];
  Index value = size;
  if (term.kind != Term::Size) {
    const Index a = value_at(algebra, term.a, size);
    const Index b = value_at(algebra, term.b, size);
    if (term.kind == Term::Sum) value = a + b;
    if (term.kind == Term::Product) value = a * b;
    if (term.kind == Term::Maximum) value = std::max(a, b);
    if (term.kind == Term::Quotient) value = a / b;
  }
  return extent.scale * value + extent.offset;
}

TEST_CASE("formulas give every extent at every size that the script takes") {
  const std::string text = GENERATE(
      "conv1d(4, 2, stride=5, causal=True) / conv1d(4, 3, stride=3, padding=1) / conv1d(4, 2, stride=2, causal=True)",
      "h = relu()\nconv1d(4, 4, stride=4) / deconv1d(4, 4, stride=4)\nadd(h, relu()) / reshape(2, -1)",
      "conv1d(4, 4) / a, b, c = chunk(3, dim=2)\nconcat(c, a, b, b, axis=2) / flatten()",
      "t = transpose(1, 2)\na, b = joint_attention(t, cls_token(), 2)\nconcat(b, a) / pool_tokens(\"last\")",
      "transpose(1, 2) / pos_embed(24) / attention(2, rope=True, kv_heads=1, window_size=30)",
      "h = conv1d(4, 3, stride=2)\nadd(h, constant(x))");
  CAPTURE(text);
  const Script script = read_script("", text, full_catalogue());
  const auto lower = [&](char /*letter*/, Index size) {
    const Contract contract{.inputs = {{.shape = {kSymbolicBatch, 4, size}}}, .for_any_size = true};
    const Graph graph = resolve(script, contract, full_catalogue());
    if (!graph.ok()) throw Failure(graph.diagnostics);
    return graph.program;
  };
  const onnx::FlexibleProgram flexible = onnx::open_sizes({{'T', 24, {{0, 2}}}}, lower);
  REQUIRE(flexible.fixed.empty());
  const onnx::Formulas& formulas = flexible.formulas;
  int taken = 0;
  int wrong = 0;
  for (Index size = 1; size <= 200; ++size) {
    Program program;
    try {
      program = lower('T', size);
    } catch (const Failure&) {
      continue;
    }
    ++taken;
    REQUIRE(program.instructions.size() == formulas.shapes.size());
    for (ValueId value = 0; value < std::ssize(formulas.shapes); ++value) {
      Shape shape;
      for (const onnx::Extent extent : formulas.shapes[value]) {
        shape.push_back(value_at(formulas.algebra, extent, size));
      }
      wrong += static_cast<int>(shape != program.type(value).shape);
      if (const auto* slice = std::get_if<prim::Slice>(&program.instructions[value].primitive)) {
        wrong += static_cast<int>(slice->start != value_at(formulas.algebra, formulas.starts.at(value), size));
      }
    }
  }
  CHECK(taken >= 24);
  CHECK(wrong == 0);
}

TEST_CASE("a size is fixed if a lowering uses it in a way that no formula covers") {
  using Lowering = Value (*)(Builder&, Value);
  const auto lowering = GENERATE(
      Lowering{[](Builder& /*b*/, Value x) { return x * (1.0 / static_cast<double>(x.extent(1))) + 1; }},
      Lowering{[](Builder& b, Value x) { return x.extent(1) % 2 == 0 ? x : b.map(Function::Tanh, x); }},
      Lowering{[](Builder& b, Value x) { return b.slice(x, 1, 0, std::min<Index>(x.extent(1), 50)); }},
      Lowering{[](Builder& b, Value x) { return x + b.literal({x.extent(1)}, [](Index at) { return at % 3; }); }});
  const auto lower = [&](char /*letter*/, Index size) {
    Program program;
    Builder b(program, DType::Float32, /*for_any_size=*/true);
    const Value x = b.input("x", {1, size}, DType::Float32);
    b.begin_node("n0");
    b.output("y", lowering(b, x));
    return program;
  };
  const onnx::FlexibleProgram flexible = onnx::open_sizes({{'T', 8, {{0, 1}}}}, lower);
  CHECK(flexible.fixed.contains('T'));
  CHECK(flexible.formulas.shapes[0] == onnx::Extents{1, 8});
}

}  // namespace
}  // namespace netc::testing
