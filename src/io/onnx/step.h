#pragma once

#include "io/onnx/shapes.h"
#include "program/program.h"

namespace netc::onnx {

/// The instruction being translated, with what the rules have in common.
struct Step {
  Graph& graph;
  const Program& program;
  std::shared_ptr<const WeightLoader> weights;  ///< Shared, since a loader may hold something for every weight.
  Shapes& shapes;
  ValueId value;
  Names in;  ///< Its operands.

  [[nodiscard]] ValueId operand_id(size_t index) const { return program.instructions[value].operands[index]; }
  // A type's shape is that at one value of the named sizes. Extents hold at all of them.
  [[nodiscard]] const Type& type() const { return program.type(value); }
  [[nodiscard]] const Type& operand(size_t index) const { return program.type(operand_id(index)); }
  [[nodiscard]] const Extents& extents() const { return shapes.of(value); }
  [[nodiscard]] const Extents& extents(size_t index) const { return shapes.of(operand_id(index)); }

  [[nodiscard]] Name add(std::string_view op, const Names& inputs, const Attributes& attributes = {}) const {
    return graph.add(op, inputs, attributes);
  }
  [[nodiscard]] Name cast(const Name& x, DType from, DType to) const;
  /// If `batched`, the first axis keeps its extent.
  [[nodiscard]] Name reshape(const Name& x, Extents shape, bool batched = true) const;
  [[nodiscard]] Name transpose(const Name& x, const Shape& axes) const;
  [[nodiscard]] Name unsqueeze(const Name& x, const Shape& axes) const;
  /// 0, 1, ... as int64.
  [[nodiscard]] Name positions(Extent count) const;
  /// `x` with a constant as its second operand, unless that changes nothing.
  [[nodiscard]] Name scaled(std::string_view op, const Name& x, double factor) const;
  [[nodiscard]] Name table(const Shape& shape, DType dtype, std::function<double(Index)> element) const;
  /// A function of one operand, on floats.
  [[nodiscard]] Name apply(const prim::Map& map, const Name& x) const;
};

}  // namespace netc::onnx
