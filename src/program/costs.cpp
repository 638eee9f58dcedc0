#include "program/costs.h"

namespace netc {

Index macs_of(const Program& program, const Instruction& instruction) {
  if (!instruction.type.batched) return 0;
  const auto shape = [&](int operand) -> const Shape& { return program.type(instruction.operands[operand]).shape; };
  const Shape& result = instruction.type.shape;
  const Primitive& primitive = instruction.primitive;
  if (std::holds_alternative<prim::MatMul>(primitive)) return checked_multiply(element_count(result), shape(0).back());
  if (const auto* conv = std::get_if<prim::Conv>(&primitive)) {
    return checked_multiply(element_count(conv->transposed ? shape(0) : result), element_count(shape(1)) / shape(1)[0]);
  }
  if (std::holds_alternative<prim::Attention>(primitive)) {
    return checked_multiply(checked_add(element_count(shape(0)), element_count(result)), shape(1)[1]);
  }
  if (std::holds_alternative<prim::Scan>(primitive)) {
    const Index products = instruction.operands.size() == 5 ? 3 : 2;
    return checked_multiply(element_count(result), checked_multiply(shape(0).back(), products));
  }
  if (const auto* route = std::get_if<prim::Route>(&primitive)) {
    return element_count({element_count(result), shape(2)[0], route->top_k, route->gated ? 3 : 2});
  }
  return 0;
}

std::vector<Costs> costs_by_node(const Program& program) {
  std::vector<Costs> costs(program.nodes.size());
  for (const WeightDecl& weight : program.weights) {
    if (weight.node < 0 || weight.is_buffer || weight.alias_of >= 0) continue;
    costs[weight.node].parameters = checked_add(costs[weight.node].parameters, element_count(weight.shape));
  }
  const Index examples = program.inputs.empty() ? 1 : program.type(program.inputs[0].value).shape[0];
  for (const Instruction& instruction : program.instructions) {
    if (instruction.node < 0) continue;
    Index& macs = costs[instruction.node].macs;
    macs = checked_add(macs, macs_of(program, instruction) / examples);
  }
  return costs;
}

Costs total_costs(const Program& program) {
  Costs total;
  for (const Costs& node : costs_by_node(program)) {
    total = {checked_add(total.parameters, node.parameters), checked_add(total.macs, node.macs)};
  }
  return total;
}

}  // namespace netc
