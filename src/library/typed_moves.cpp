#include "library/typed_moves.h"

#include <algorithm>

#include "base/diagnostic.h"

namespace netc {
namespace {

bool is_wider_than_float32(DType dtype) {
  return dtype == DType::Int64 || dtype == DType::Int32 || dtype == DType::Float64;
}

bool is_typed_move(const Instruction& instruction) {
  const Type& type = instruction.type;
  return type.batched && (is_wider_than_float32(type.dtype) || type.dtype == DType::Bool) &&
         is_any_of<prim::Slice, prim::Permute, prim::Concat>(instruction.primitive);
}

}  // namespace

std::optional<Program> with_moves_in_float32(const Program& program) {
  if (std::ranges::none_of(program.instructions, is_typed_move)) return std::nullopt;
  Program result = program;
  result.instructions.clear();
  const auto append = [&](Instruction instruction) {
    result.instructions.push_back(std::move(instruction));
    return static_cast<ValueId>(result.instructions.size()) - 1;
  };
  const auto cast = [&](ValueId value, DType dtype, int node) {
    Type type = result.type(value);
    type.dtype = dtype;
    return append({prim::Cast{}, {value}, type, node});
  };

  std::vector<ValueId> renamed;
  for (Instruction instruction : program.instructions) {
    for (ValueId& operand : instruction.operands) operand = renamed[operand];
    if (!is_typed_move(instruction)) {
      renamed.push_back(append(instruction));
      continue;
    }
    const DType dtype = instruction.type.dtype;
    for (ValueId& operand : instruction.operands) operand = cast(operand, DType::Float32, instruction.node);
    instruction.type.dtype = DType::Float32;
    renamed.push_back(cast(append(instruction), dtype, instruction.node));
  }
  for (Port& port : result.inputs) port.value = renamed[port.value];
  for (Port& port : result.outputs) port.value = renamed[port.value];
  return result;
}

std::vector<int> moved_integer_inputs(const Program& program) {
  std::vector<bool> is_moved(program.instructions.size());
  std::vector<int> inputs;
  for (size_t id = is_moved.size(); id-- > 0;) {
    const Instruction& instruction = program.instructions[id];
    if (!is_wider_than_float32(instruction.type.dtype) || !(is_moved[id] || is_typed_move(instruction))) continue;
    for (const ValueId operand : instruction.operands) is_moved[operand] = true;
    if (const auto* input = std::get_if<prim::Input>(&instruction.primitive)) inputs.push_back(input->port);
  }
  return inputs;
}

void require_exact_in_float32(const Port& input, DType dtype, const void* values, Index count) {
  constexpr Index kLargest = Index{1} << 24;
  for (Index at = 0; at < count; ++at) {
    const Index value = dtype == DType::Int64 ? static_cast<const std::int64_t*>(values)[at]
                                              : static_cast<const std::int32_t*>(values)[at];
    if (value >= -kLargest && value <= kLargest) continue;
    fail(Code::Data, "the input `{}` holds {}, but integers that are cut, joined or reordered must be within 2^24",
         input.name, value);
  }
}

}  // namespace netc
