#include "engine/rounding.h"

#include <cmath>

namespace netc::engine {
namespace {

/// Each later layer may amplify an error. That of this many last 2-D convolutions stays within half of the tolerance.
constexpr Index kLastLayers = 18;

/// Its results have a bound, however large its operand is. Its errors do not: they grow with the operand's.
bool saturates(const Primitive& primitive) {
  if (const auto* norm = std::get_if<prim::Normalize>(&primitive)) return norm->kind == prim::Normalize::Softmax;
  const auto* map = std::get_if<prim::Map>(&primitive);
  if (map == nullptr) return is_any_of<prim::Attention, prim::Route>(primitive);
  switch (map->function) {
    case Function::Clamp: return std::isfinite(map->b);
    case Function::Sigmoid:
    case Function::Tanh:
    case Function::Sin:
    case Function::Cos: return true;
    default: return false;
  }
}

}  // namespace

std::vector<bool> may_round_more(const Program& program, const std::vector<int>& uses) {
  std::vector<bool> tolerant(uses.size());
  std::vector<bool> reaches_saturation(uses.size());
  Index later_layers = 0;
  for (size_t id = uses.size(); id-- > 0;) {
    if (uses[id] == 0) continue;
    const Instruction& instruction = program.instructions[id];
    // A norm divides the errors by the operand's scale, so what lies before it cannot make them large.
    const bool passes_on = reaches_saturation[id] && !is_any_of<prim::Normalize>(instruction.primitive);
    if (passes_on || saturates(instruction.primitive)) {
      for (const ValueId operand : instruction.operands) reaches_saturation[operand] = true;
    }
    if (!is_any_of<prim::Conv>(instruction.primitive)) continue;
    const Shape& filter = program.type(instruction.operands[1]).shape;
    if (filter.size() == 4 && filter[2] > 1) tolerant[id] = later_layers++ < kLastLayers && !reaches_saturation[id];
  }
  return tolerant;
}

}  // namespace netc::engine
