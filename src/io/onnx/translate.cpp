#include "io/onnx/translate.h"

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "io/onnx/proto.h"
#include "io/onnx/rules.h"
#include "io/weights/binding.h"

namespace netc::onnx {
namespace {

/// Runtimes have few operators for the other floats.
DType working(DType dtype) { return is_float(dtype) ? DType::Float32 : dtype; }

/// ...and no arithmetic on booleans.
DType arithmetic(DType dtype) { return dtype == DType::Bool ? DType::Int32 : working(dtype); }

Name operand_as(const Step& step, size_t index, DType dtype) {
  return step.cast(step.in[index], working(step.operand(index).dtype), dtype);
}

Name widened(const Step& step, const Name& stored) {
  return step.cast(stored, step.type().dtype, working(step.type().dtype));
}

Name rule(const Step& step, const prim::Input& input) { return widened(step, step.program.inputs[input.port].name); }

Name rule(const Step& step, const prim::Weight& weight) {
  const WeightDecl& declared = step.program.weights[weight.index];
  StoredTensor tensor{canonical_key(step.program, declared), declared.shape, declared.dtype};
  tensor.load = [load = step.weights, weight] { return (*load)(weight.index); };
  return widened(step, step.graph.initializer(std::move(tensor)));
}

Name rule(const Step& step, const prim::Literal& literal) {
  const DType dtype = working(step.type().dtype);
  if (literal.rows && !step.extents()[0].is_fixed()) return position_table(step, *literal.rows, dtype);
  return step.table(step.type().shape, dtype, literal.element);
}

Name rule(const Step& step, const prim::Reshape& /*reshape*/) {
  Extents shape = step.extents();
  const Extents& before = step.extents(0);
  if (shape == before) return step.in[0];
  for (size_t axis = 0; axis < std::min(shape.size(), before.size()); ++axis) {
    if (!shape[axis].is_fixed() && shape[axis] == before[axis]) shape[axis] = 0;  // Which keeps the extent.
  }
  return step.reshape(step.in[0], shape, step.type().batched);
}

Name rule(const Step& step, const prim::Permute& permute) {
  return step.transpose(step.in[0], {permute.axes.begin(), permute.axes.end()});
}

Name rule(const Step& step, const prim::Slice& slice) {
  if (step.extents() == step.extents(0)) return step.in[0];
  const auto bound = [&](Extent at) { return step.shapes.vector({at}, step.type().batched && slice.axis == 0); };
  const Extent start = step.shapes.start_of(step.value);
  const Extent end = step.shapes.algebra().sum(start, step.extents()[slice.axis]);
  return step.add("Slice", {step.in[0], bound(start), bound(end), step.graph.integers({slice.axis})});
}

Name rule(const Step& step, const prim::Broadcast& /*broadcast*/) {
  return step.add("Expand", {step.in[0], step.shapes.vector(step.extents(), step.type().batched)});
}

Name rule(const Step& step, const prim::Concat& concat) {
  Names parts;
  for (size_t index = 0; index < step.in.size(); ++index) {
    parts.push_back(operand_as(step, index, working(step.type().dtype)));
  }
  return step.add("Concat", parts, {{"axis", Index{concat.axis}}});
}

Name rule(const Step& step, const prim::Pad& pad) {
  constexpr std::array kModes{"constant", "reflect", "edge"};
  Shape amounts = pad.before;
  for (size_t axis = 0; axis < pad.before.size(); ++axis) {
    amounts.push_back(step.type().shape[axis] - step.operand(0).shape[axis] - pad.before[axis]);
  }
  return step.add("Pad", {step.in[0], step.graph.integers(amounts), step.graph.scalar(pad.value)},
                  {{"mode", kModes[pad.mode]}});
}

std::string_view joining_operator(Function function) {
  switch (function) {
    case Function::Add: return "Add";
    case Function::Subtract: return "Sub";
    case Function::Multiply: return "Mul";
    case Function::Divide: return "Div";
    default: return "Where";
  }
}

Name rule(const Step& step, const prim::Map& map) {
  const DType result = working(step.type().dtype);
  if (step.in.size() == 1) {
    return step.cast(step.apply(map, operand_as(step, 0, DType::Float32)), DType::Float32, result);
  }
  Names operands;
  for (size_t index = 0; index < step.in.size(); ++index) {
    operands.push_back(
        operand_as(step, index, map.function == Function::Select && index == 0 ? DType::Bool : arithmetic(result)));
  }
  return step.cast(step.add(joining_operator(map.function), operands), arithmetic(result), result);
}

Name rule(const Step& step, const prim::Cast& /*cast*/) {
  return widened(step, operand_as(step, 0, step.type().dtype));
}

Name rule(const Step& step, const prim::Reduce& reduce) {
  const Name x = operand_as(step, 0, arithmetic(step.operand(0).dtype));
  if (reduce.kind == prim::Reduce::ArgMax) return step.add("ArgMax", {x}, {{"axis", Index{reduce.axes[0]}}});
  constexpr std::array kOperators{"ReduceSum", "ReduceMean", "ReduceMax"};
  return step.cast(
      step.add(kOperators[reduce.kind], {x, step.graph.integers({reduce.axes.begin(), reduce.axes.end()})}),
      arithmetic(step.operand(0).dtype), working(step.type().dtype));
}

// Spelt out, with the mean taken off first: a runtime's own norms may take the variance as E[x^2] - E[x]^2.
Name rule(const Step& step, const prim::Normalize& norm) {
  Name x = step.in[0];
  Shape axes(norm.axes.begin(), norm.axes.end());
  if (norm.groups > 1) {
    Extents grouped = step.extents();
    grouped[axes[0]] = step.shapes.algebra().quotient(grouped[axes[0]], norm.groups);
    grouped.insert(grouped.begin() + axes[0], norm.groups);
    x = step.reshape(x, grouped, step.type().batched);
    for (Index& axis : axes) ++axis;
  }
  const auto over_axes = [&](std::string_view op, const Name& value) {
    return step.add(op, {value, step.graph.integers(axes)});
  };
  if (norm.kind == prim::Normalize::Softmax && axes.size() == 1) {
    x = step.add("Softmax", {x}, {{"axis", axes[0]}});
  } else if (norm.kind == prim::Normalize::Softmax) {
    x = step.add("Exp", {step.add("Sub", {x, over_axes("ReduceMax", x)})});
    x = step.add("Div", {x, over_axes("ReduceSum", x)});
  } else if (norm.kind == prim::Normalize::L2) {
    x = step.add("Div", {x, step.add("Max", {over_axes("ReduceL2", x), step.graph.scalar(norm.eps)})});
  } else {
    if (norm.kind == prim::Normalize::Standard) x = step.add("Sub", {x, over_axes("ReduceMean", x)});
    const Name variance = over_axes("ReduceMean", step.add("Mul", {x, x}));
    x = step.add("Div", {x, step.add("Sqrt", {step.add("Add", {variance, step.graph.scalar(norm.eps)})})});
  }
  return norm.groups > 1 ? step.reshape(x, step.extents(), step.type().batched) : x;
}

Name rule(const Step& step, const prim::MatMul& /*matmul*/) { return step.add("MatMul", step.in); }

Name rule(const Step& step, const prim::Gather& gather) {
  if (!step.operand(0).batched || !step.operand(1).batched) {
    return step.add("Gather", step.in, {{"axis", Index{gather.axis}}});
  }
  Algebra& algebra = step.shapes.algebra();
  const Extents& shape = step.extents(0);
  const Extent after = algebra.product({shape.begin() + 2, shape.end()});
  const Extent picks = algebra.product({step.extents(1).begin() + 1, step.extents(1).end()});
  const Name table = step.reshape(step.in[0], {1, shape[1], after});
  const Name ids = step.add("Expand", {step.reshape(step.in[1], {1, picks, 1}), step.shapes.vector({1, picks, after})});
  return step.reshape(step.add("GatherElements", {table, ids}, {{"axis", Index{1}}}), step.extents());
}

/// Adds the instructions that the outputs depend on, and returns the name of each one's value.
Names add_instructions(Graph& graph, const Program& program, Shapes& shapes, const WeightLoader& weights) {
  const auto loader = std::make_shared<const WeightLoader>(weights);
  const std::vector<int> uses = use_counts(program);
  Names names(uses.size());
  std::unordered_map<int, Name> weight_names;  // Tied weights are read by several instructions.
  for (ValueId value = 0; value < std::ssize(names); ++value) {
    if (uses[value] == 0) continue;
    const Instruction& instruction = program.instructions[value];
    const auto* const weight = std::get_if<prim::Weight>(&instruction.primitive);
    Name& name = weight != nullptr ? weight_names[weight->index] : names[value];
    Step step{graph, program, loader, shapes, value};
    for (const ValueId operand : instruction.operands) step.in.push_back(names[operand]);
    graph.scope = instruction.node < 0 ? "input" : program.nodes[instruction.node];
    if (name.empty()) {
      name = std::visit([&](const auto& primitive) { return rule(step, primitive); }, instruction.primitive);
    }
    names[value] = name;
  }
  return names;
}

}  // namespace

Graph translate(const Program& program, Formulas formulas, const WeightLoader& weights) {
  Graph graph;
  Shapes shapes(graph, program, std::move(formulas));
  std::unordered_set<Name> port_names;
  for (const auto& [name, value] : program.inputs) {
    graph.input(name, program.type(value).dtype, shapes.dimensions(value));
    port_names.insert(name);
  }
  const Names names = add_instructions(graph, program, shapes, weights);
  for (auto [name, value] : program.outputs) {
    while (!port_names.insert(name).second) name += "_out";
    const Type& type = program.type(value);
    const bool narrows = type.dtype != working(type.dtype);
    graph.add_named(narrows ? "Cast" : "Identity", {names[value]}, {name},
                    narrows ? Attributes{{"to", type_code(type.dtype)}} : Attributes{});
    graph.output(name, type.dtype, shapes.dimensions(value));
  }
  return graph;
}

}  // namespace netc::onnx
