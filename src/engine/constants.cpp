#include "engine/constants.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "engine/view.h"
#include "program/evaluator.h"

namespace netc::engine {
namespace {

Tensor sliced(const Tensor& tensor, int axis, Index start, Index length) {
  return as_strided(tensor, layout_of(tensor).sliced(axis, start, length));
}

/// A band of `right` at a time. Under spectral norm that is a whole weight, which is too large to widen to float64.
Array product(const Instruction& matmul, const Tensor& left, const Tensor& right) {
  constexpr Index kBandElements = 1 << 16;
  const Index depth = right.shape[0];
  const Index band = ceil_div(kBandElements, right.shape[1]);
  Array sum{matmul.type.shape, std::vector<double>(element_count(matmul.type.shape))};
  for (Index first = 0; first < depth; first += band) {
    const Index length = std::min(band, depth - first);
    const Array columns = to_array(sliced(left, static_cast<int>(left.shape.size()) - 1, first, length));
    const Array rows = to_array(sliced(right, 0, first, length));
    const Array part = evaluate(matmul, std::array{&columns, &rows}, 1);
    std::ranges::transform(sum.values, part.values, sum.values.begin(), std::plus<>());
  }
  return sum;
}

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
      return as_strided(source, layout_of(source).permuted(permute->axes));
    }
    if (const auto* slice = std::get_if<prim::Slice>(&instruction.primitive)) {
      return sliced(tensor(instruction.operands[0]), slice->axis, slice->start, type.shape[slice->axis]);
    }
    if (std::holds_alternative<prim::Reshape>(instruction.primitive)) {
      Tensor source = tensor(instruction.operands[0]);
      if (!layout_of(source).reshaped(type.shape)) source = to_row_major(source, source.dtype);
      return as_strided(source, layout_of(source).reshaped(type.shape).value());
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
    if (std::holds_alternative<prim::MatMul>(instruction.primitive) &&
        program_.type(instruction.operands[1]).shape.size() == 2) {
      return arrays_[value] = product(instruction, tensor(instruction.operands[0]), tensor(instruction.operands[1]));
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

Tensor Constants::fold(ValueId value) const { return Folder(program_, weights_).tensor(value); }

std::vector<float> Constants::floats(ValueId value) const { return to_floats(fold(value)); }

std::string identity_of(const Program& program, ValueId value) {
  std::string views;
  for (ValueId id = value;; id = program.instructions[id].operands[0]) {
    const auto& [primitive, operands, type, node] = program.instructions[id];
    views += to_string(type.shape);
    if (const auto* weight = std::get_if<prim::Weight>(&primitive)) {
      return formatted("weight {} {}", program.stored_weight(weight->index), views);
    }
    if (const auto* permute = std::get_if<prim::Permute>(&primitive)) {
      views += formatted("permuted {} from", join(permute->axes, ","));
    } else if (const auto* slice = std::get_if<prim::Slice>(&primitive)) {
      views += formatted("at {} on axis {} of", slice->start, slice->axis);
    } else if (!is_any_of<prim::Reshape>(primitive)) {
      return formatted("value {}", value);
    }
  }
}

std::vector<float> to_floats(const Tensor& tensor) {
  const Tensor dense = to_row_major(tensor, DType::Float32);
  return {dense.as<float>(), dense.as<float>() + element_count(dense.shape)};
}

}  // namespace netc::engine
