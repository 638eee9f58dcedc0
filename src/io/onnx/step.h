#pragma once

#include "io/onnx/graph.h"
#include "program/program.h"

namespace netc::onnx {

/// The instruction being translated, with what the rules have in common.
struct Step {
  Graph& graph;
  const Program& program;
  std::shared_ptr<const WeightLoader> weights;  ///< Shared, since a loader may hold something for every weight.
  const Instruction& instruction;
  Names in;    ///< Its operands.
  Name batch;  ///< [B]

  [[nodiscard]] const Type& type() const { return instruction.type; }
  [[nodiscard]] const Type& operand(size_t index) const { return program.type(instruction.operands[index]); }

  [[nodiscard]] Name add(std::string_view op, const Names& inputs, const Attributes& attributes = {}) const {
    return graph.add(op, inputs, attributes);
  }
  [[nodiscard]] Name cast(const Name& x, DType from, DType to) const;
  /// If `batched`, the first axis keeps its extent.
  [[nodiscard]] Name reshape(const Name& x, Shape shape, bool batched = true) const;
  [[nodiscard]] Name transpose(const Name& x, const Shape& axes) const;
  /// The extents at run time, the first being a multiple of B.
  [[nodiscard]] Name batched_shape(const Shape& shape) const;
  /// `x` with a constant as its second operand, unless that changes nothing.
  [[nodiscard]] Name scaled(std::string_view op, const Name& x, double factor) const;
  [[nodiscard]] Name table(const Shape& shape, DType dtype, std::function<double(Index)> element) const;
  /// A function of one operand, on floats.
  [[nodiscard]] Name apply(const prim::Map& map, const Name& x) const;
};

}  // namespace netc::onnx
