#include "program/program.h"

#include <algorithm>

namespace netc {

std::vector<int> use_counts(const Program& program) {
  std::vector<int> uses(program.instructions.size());
  for (const Port& port : program.outputs) ++uses[port.value];
  for (std::size_t value = uses.size(); value-- > 0;) {
    if (uses[value] == 0) continue;
    for (const ValueId operand : program.instructions[value].operands) ++uses[operand];
  }
  return uses;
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
