#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/onnx/rules.h"

namespace netc::onnx {
namespace {

/// [queries, keys]. It is computed in the graph, so that the file does not grow with the square of the sequence.
Name visible_keys(const Step& step, const prim::Attention& attention, Extent queries, Extent keys) {
  constexpr Index kPastAnyExtent = (Index{1} << 31) - 1;
  const Name behind = step.add("Sub", {step.unsqueeze(step.positions(queries), {1}), step.positions(keys)});
  const Index reach = attention.window > 0 ? std::min(attention.window, kPastAnyExtent) : kPastAnyExtent;
  return step.add("And", {step.add("Greater", {behind, step.shapes.scalar(attention.causal ? -1 : -reach)}),
                          step.add("Less", {behind, step.shapes.scalar(reach)})});
}

Name run_expert(const Step& step, const prim::Route& route, Index expert, const Name& x) {
  const auto layer = [&](Index which, const Name& input) {
    const Index weight = 2 + (expert * (route.gated ? 3 : 2) + which) * (route.biased ? 2 : 1);
    Names operands{input, step.in[weight]};
    if (route.biased) operands.push_back(step.in[weight + 1]);
    return step.add("Gemm", operands, {{"transB", Index{1}}});
  };
  const Name hidden = step.apply(route.activation, layer(route.gated ? 2 : 0, x));
  return layer(1, route.gated ? step.add("Mul", {hidden, layer(0, x)}) : hidden);
}

}  // namespace

// The angles are float64 until they are within one turn. In float32, that of position 10,000 would be 0.0005 off.
Name position_table(const Step& step, const prim::PositionRows& rows, DType dtype) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const auto number = [&](double value) { return step.graph.scalar(value, DType::Float64); };
  const auto widened = [&](const Name& integers) { return step.cast(integers, DType::Int64, DType::Float64); };
  const Extent length = step.extents()[0];
  Name table = step.unsqueeze(widened(step.positions(length)), {1});
  if (rows.kind == prim::PositionRows::Position) {
    return step.reshape(step.cast(table, DType::Float64, dtype), step.extents(), false);
  }
  Name rates = step.table({std::ssize(rows.frequencies)}, DType::Float64,
                          [frequencies = rows.frequencies](Index at) { return frequencies[at] / kTurn; });
  if (rows.yarn_scale != 1) {
    const Name turns = step.add("Mul", {rates, widened(step.shapes.scalar(length))});
    const Name ramp = step.add("Div", {step.add("Sub", {step.add("Div", {number(32), turns}), number(1)}), number(31)});
    const Name slowing = step.add("Min", {step.add("Max", {ramp, number(0)}), number(1)});
    const Name change = step.add("Mul", {slowing, number(1 / rows.yarn_scale - 1)});
    rates = step.add("Mul", {rates, step.add("Add", {change, number(1)})});
  }
  table = step.add("Mul", {table, rates});
  table = step.add("Sub", {table, widened(step.cast(table, DType::Float64, DType::Int64))});
  table = step.cast(step.add("Mul", {table, number(kTurn)}), DType::Float64, dtype);
  return step.reshape(step.add(rows.kind == prim::PositionRows::Sine ? "Sin" : "Cos", {table}), step.extents(), false);
}

Name rule(const Step& step, const prim::Attention& attention) {
  const Extent queries = step.extents(0)[1];
  const Extent keys = step.extents(1)[1];
  const Index heads = step.operand(0).shape[2];
  const Index groups = step.operand(1).shape[2];
  // The heads of a group stack their queries, so that keys and values are not repeated.
  const auto times = [&](const Name& x, Extent depth, const Name& y, Extent width) {
    if (groups == heads) return step.add("MatMul", {x, y});
    const Name stacked = step.reshape(x, {1, groups, queries * (heads / groups), depth});
    return step.reshape(step.add("MatMul", {stacked, y}), {1, heads, queries, width});
  };
  const Shape heads_first{0, 2, 1, 3};
  const Name q = step.transpose(step.in[0], heads_first);
  const Name k = step.transpose(step.in[1], {0, 2, 3, 1});
  Name scores = step.scaled("Mul", times(q, step.extents(0)[3], k, keys), attention.scale);
  if (attention.soft_cap > 0) {
    scores = step.scaled("Mul", step.add("Tanh", {step.scaled("Div", scores, attention.soft_cap)}), attention.soft_cap);
  }
  if (step.in.size() == 4) scores = step.add("Add", {scores, step.in[3]});
  if (attention.causal || attention.window > 0) {
    scores = step.add("Where", {visible_keys(step, attention, queries, keys), scores, step.graph.scalar(-HUGE_VAL)});
  }
  const Name shares = step.add("Softmax", {scores});
  return step.transpose(times(shares, keys, step.transpose(step.in[2], heads_first), step.extents()[3]), heads_first);
}

Name rule(const Step& step, const prim::Scan& /*scan*/) {
  Graph& graph = step.graph;
  const Extents& shape = step.extents();
  const Extents state_shape{shape[0], shape[2], step.extents(0)[3], shape[3]};
  Names operands{step.add("Expand", {graph.scalar(0), step.shapes.vector(state_shape, /*batched=*/true)})};
  operands.insert(operands.end(), step.in.begin(), step.in.end());

  graph.begin_subgraph();
  Names at;  // The state, then q, k, v, g and beta at one position.
  for (size_t index = 0; index < operands.size(); ++index) {
    graph.input(at.emplace_back(graph.new_name()), DType::Float32);
  }
  const auto row = [&](const Name& x) { return step.unsqueeze(x, {2}); };
  const auto column = [&](const Name& x) { return step.unsqueeze(x, {3}); };
  Name state = step.add("Mul", {at[0], column(step.add("Exp", {at[4]}))});
  Name update = row(at[3]);
  if (at.size() == 6) {
    update = step.add("Mul", {row(at[5]), step.add("Sub", {update, step.add("MatMul", {row(at[2]), state})})});
  }
  state = step.add("Add", {state, step.add("Mul", {column(at[2]), update})});
  graph.output(state, DType::Float32);
  graph.output(step.add("Squeeze", {step.add("MatMul", {row(at[1]), state}), graph.integers({2})}), DType::Float32);
  const Subgraph body = graph.end_subgraph();

  const Names results{graph.new_name(), graph.new_name()};
  graph.add_named("Scan", operands, results,
                  {{"body", body},
                   {"num_scan_inputs", Index{std::ssize(step.in)}},
                   {"scan_input_axes", Shape(step.in.size(), 1)},
                   {"scan_output_axes", Shape{1}}});
  return results[1];
}

Name rule(const Step& step, const prim::Route& route) {
  Graph& graph = step.graph;
  const Index experts = step.operand(1).shape.back();
  const Name x = step.reshape(step.in[0], {-1, step.type().shape.back()}, false);
  const Names top{graph.new_name(), graph.new_name()};  // Logits, and their experts.
  graph.add_named("TopK", {step.reshape(step.in[1], {-1, experts}, false), graph.integers({route.top_k})}, top);
  Name shares = step.add(route.sigmoid ? "Neg" : "Softmax", {top[0]});
  if (route.sigmoid) {
    // Tiny shares are scaled up, so they need the relative accuracy that a runtime's own Sigmoid lacks.
    shares = step.add("Reciprocal", {step.add("Add", {step.add("Exp", {shares}), graph.scalar(1)})});
    shares = step.add(
        "Div", {shares, step.add("Max", {step.add("ReduceSum", {shares, graph.integers({1})}), graph.scalar(1e-4)})});
  }
  Name mixed = step.add("Expand", {graph.scalar(0), step.add("Shape", {x})});
  for (Index expert = 0; expert < experts; ++expert) {
    const Name is_chosen = step.add("Equal", {top[1], graph.integers({expert})});
    const Name places = step.transpose(step.add("NonZero", {is_chosen}), {1, 0});  // Each a row and a rank.
    const Name rows = step.add("Gather", {places, graph.integers({0})}, {{"axis", Index{1}}});
    const Name result = run_expert(step, route, expert, step.add("GatherND", {x, rows}));
    const Name share = step.unsqueeze(step.add("GatherND", {shares, places}), {1});
    mixed = step.add("ScatterND", {mixed, rows, step.add("Mul", {result, share})}, {{"reduction", "add"}});
  }
  return step.add("Reshape", {mixed, step.add("Shape", {step.in[0]})});
}

}  // namespace netc::onnx
