#include "engine/narrow.h"

#include <algorithm>

namespace netc::engine {
namespace {

/// The part of a value that is read. A length of 0 stands for all of it.
struct Demand {
  int axis = 0;
  Index start = 0;
  Index length = 0;

  bool operator==(const Demand&) const = default;
};

bool is_position_wise(const Program& program, const Instruction& instruction, int axis) {
  if (const auto* norm = std::get_if<prim::Normalize>(&instruction.primitive)) {
    return std::ranges::count(norm->axes, axis) == 0;
  }
  if (is_any_of<prim::MatMul>(instruction.primitive)) {
    return !program.type(instruction.operands[1]).batched && axis + 1 < std::ssize(instruction.type.shape);
  }
  const auto is_real = [&](ValueId operand) { return is_float(program.type(operand).dtype); };
  return is_any_of<prim::Map>(instruction.primitive) && std::ranges::all_of(instruction.operands, is_real);
}

/// What a narrowed instruction needs of one of its operands.
Demand passed_on(const Program& program, const Instruction& instruction, size_t operand, Demand demand) {
  if (operand > 0 && !is_any_of<prim::Map>(instruction.primitive)) return {};
  const Shape& shape = program.type(instruction.operands[operand]).shape;
  demand.axis -= static_cast<int>(instruction.type.shape.size() - shape.size());
  if (demand.axis < 0 || shape[demand.axis] == 1) return {};
  return demand;
}

/// For each instruction, the part to compute.
std::vector<Demand> find_demands(const Program& program) {
  std::vector<std::optional<Demand>> wanted(program.instructions.size());
  const auto want = [&](ValueId id, const Demand& demand) {
    wanted[id] = wanted[id].value_or(demand) == demand ? demand : Demand{};
  };
  for (const Port& port : program.outputs) want(port.value, {});
  std::vector<Demand> demands(wanted.size());
  for (size_t id = wanted.size(); id-- > 0;) {
    const Instruction& instruction = program.instructions[id];
    const Demand demand = wanted[id].value_or(Demand{});
    if (demand.axis > 0 && instruction.type.batched && is_position_wise(program, instruction, demand.axis)) {
      demands[id] = demand;
    }
    const auto* slice = std::get_if<prim::Slice>(&instruction.primitive);
    for (size_t operand = 0; operand < instruction.operands.size(); ++operand) {
      want(instruction.operands[operand], slice != nullptr
                                              ? Demand{slice->axis, slice->start, instruction.type.shape[slice->axis]}
                                          : demands[id].length > 0 ? passed_on(program, instruction, operand, demand)
                                                                   : Demand{});
    }
  }
  return demands;
}

}  // namespace

std::optional<Program> narrow_to_slices(const Program& program) {
  const std::vector<Demand> demands = find_demands(program);
  if (std::ranges::all_of(demands, [](const Demand& demand) { return demand.length == 0; })) return std::nullopt;

  Program result{{}, program.weights, program.inputs, program.outputs, program.nodes};
  const auto append = [&](Instruction instruction, const Demand& demand) {
    if (demand.length > 0) instruction.type.shape[demand.axis] = demand.length;
    result.instructions.push_back(std::move(instruction));
    return static_cast<ValueId>(result.instructions.size()) - 1;
  };
  std::vector<ValueId> moved;
  for (const Instruction& original : program.instructions) {
    const Demand& demand = demands[moved.size()];
    if (is_any_of<prim::Slice>(original.primitive) && demands[original.operands[0]].length > 0) {
      moved.push_back(moved[original.operands[0]]);
      continue;
    }
    Instruction instruction = original;
    for (size_t index = 0; index < original.operands.size(); ++index) {
      const ValueId operand = original.operands[index];
      const Demand part =
          demand.length > 0 && demands[operand].length == 0 ? passed_on(program, original, index, demand) : Demand{};
      instruction.operands[index] =
          part.length == 0
              ? moved[operand]
              : append({prim::Slice{part.axis, part.start}, {moved[operand]}, program.type(operand), original.node},
                       part);
    }
    moved.push_back(append(std::move(instruction), demand));
  }
  for (auto* ports : {&result.inputs, &result.outputs}) {
    for (Port& port : *ports) port.value = moved[port.value];
  }
  return result;
}

}  // namespace netc::engine
