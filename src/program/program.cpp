#include "program/program.h"

#include <algorithm>

namespace netc {

std::vector<bool> needed_values(const Program& program) {
  std::vector<bool> needed(program.instructions.size());
  for (const Port& port : program.outputs) needed[port.value] = true;
  for (std::size_t value = needed.size(); value-- > 0;) {
    if (!needed[value]) continue;
    for (const ValueId operand : program.instructions[value].operands) needed[operand] = true;
  }
  return needed;
}

bool mixes_samples(const Program& program) {
  return std::any_of(program.instructions.begin(), program.instructions.end(), [](const Instruction& instruction) {
    if (!instruction.type.batched) return false;
    if (const auto* reduce = std::get_if<prim::Reduce>(&instruction.primitive)) return reduce->axes.front() == 0;
    if (const auto* norm = std::get_if<prim::Normalize>(&instruction.primitive)) return norm->axes.front() == 0;
    return std::holds_alternative<prim::Input>(instruction.primitive) && instruction.type.shape[0] > 1;
  });
}

}  // namespace netc
