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

constexpr std::string_view kByPlace = "value ";

/// Spells a constant as nested calls, such as `3[4, 8]float32 permuted 1,0(1[8, 4]float32 weight 2())`.
class Speller {
 public:
  explicit Speller(const Program& program) : program_(program) {}

  /// False if it has no short spelling.
  bool spell(ValueId value) {
    const auto& [primitive, operands, type, node] = program_.instructions[value];
    --instructions_left_;
    const std::optional<std::string> settings = settings_of(primitive, type);
    if (!settings || instructions_left_ < 0) return false;
    text_ += formatted("{}{}{} {}(", primitive.index(), to_string(type.shape), name_of(type.dtype), *settings);
    if (!std::ranges::all_of(operands, [&](ValueId operand) { return spell(operand); })) return false;
    text_ += ')';
    return true;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  /// All that a primitive holds. Nothing for one that is not worth telling apart. Doubles print without loss.
  [[nodiscard]] std::optional<std::string> settings_of(const Primitive& primitive, const Type& type) const {
    if (is_any_of<prim::Reshape, prim::Broadcast, prim::Cast, prim::MatMul>(primitive)) return "";
    if (const auto* weight = std::get_if<prim::Weight>(&primitive)) {
      return formatted("weight {}", program_.stored_weight(weight->index));
    }
    if (const auto* permute = std::get_if<prim::Permute>(&primitive)) return "permuted " + join(permute->axes, ",");
    if (const auto* slice = std::get_if<prim::Slice>(&primitive)) {
      return formatted("at {} on {}", slice->start, slice->axis);
    }
    if (const auto* concat = std::get_if<prim::Concat>(&primitive)) return formatted("on {}", concat->axis);
    if (const auto* map = std::get_if<prim::Map>(&primitive)) {
      return formatted("{} with {} {}", static_cast<int>(map->function), map->a, map->b);
    }
    if (const auto* reduce = std::get_if<prim::Reduce>(&primitive)) {
      return formatted("{} over {}", static_cast<int>(reduce->kind), join(reduce->axes, ","));
    }
    const auto* literal = std::get_if<prim::Literal>(&primitive);
    if (literal != nullptr && element_count(type.shape) == 1) return formatted("{}", literal->element(0));
    return std::nullopt;
  }

  const Program& program_;
  std::string text_;
  int instructions_left_ = 64;  // A value that is read twice is spelt twice, so a spelling could grow exponentially.
};

}  // namespace

Tensor Constants::fold(ValueId value) const { return Folder(program_, weights_).tensor(value); }

std::vector<float> Constants::floats(ValueId value) const { return to_floats(fold(value)); }

std::string identity_of(const Program& program, ValueId value) {
  Speller speller(program);
  return speller.spell(value) ? speller.text() : formatted("{}{}", kByPlace, value);
}

bool holds_across_programs(std::string_view identity) { return !identity.starts_with(kByPlace); }

std::vector<float> to_floats(const Tensor& tensor) {
  const Tensor dense = to_row_major(tensor, DType::Float32);
  return {dense.as<float>(), dense.as<float>() + element_count(dense.shape)};
}

}  // namespace netc::engine
