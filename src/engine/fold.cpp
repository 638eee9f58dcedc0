#include "engine/fold.h"

#include <map>

#include "engine/view.h"
#include "program/evaluator.h"

namespace netc::engine {
namespace {

class Folder {
 public:
  Folder(const Program& program, const WeightLoader& weights) : program_(program), weights_(weights) {}

  Tensor tensor(ValueId value) {
    const Instruction& instruction = program_.instructions[value];
    const Type& type = instruction.type;
    if (const auto* weight = std::get_if<prim::Weight>(&instruction.primitive)) {
      const Tensor stored = weights_(weight->index);
      const bool exact = type.dtype == DType::Float32 || stored.dtype == type.dtype;  // Packing converts to float32.
      return exact ? stored : to_row_major(stored, type.dtype);
    }
    if (const auto* permute = std::get_if<prim::Permute>(&instruction.primitive)) {
      const Tensor source = tensor(instruction.operands[0]);
      return seen_through(source, layout_of(source).permuted(permute->axes));
    }
    if (std::holds_alternative<prim::Reshape>(instruction.primitive)) {
      Tensor source = tensor(instruction.operands[0]);
      if (!layout_of(source).reshaped(type.shape)) source = to_row_major(source, source.dtype);
      return seen_through(source, layout_of(source).reshaped(type.shape).value());
    }
    return to_tensor(array(value), is_float(type.dtype) ? DType::Float32 : type.dtype);
  }

 private:
  const Array& array(ValueId value) {
    if (const auto known = arrays_.find(value); known != arrays_.end()) return known->second;
    const Instruction& instruction = program_.instructions[value];
    if (std::holds_alternative<prim::Weight>(instruction.primitive)) {
      return arrays_[value] = to_array(to_row_major(tensor(value), instruction.type.dtype));
    }
    std::vector<const Array*> operands;
    operands.reserve(instruction.operands.size());
    for (const ValueId operand : instruction.operands) operands.push_back(&array(operand));
    return arrays_[value] = evaluate(instruction, operands, 1);
  }

  const Program& program_;
  const WeightLoader& weights_;
  std::map<ValueId, Array> arrays_;
};

}  // namespace

Tensor fold(const Program& program, const WeightLoader& weights, ValueId value) {
  return Folder(program, weights).tensor(value);
}

}  // namespace netc::engine
