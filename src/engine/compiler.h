#pragma once

#include <optional>

#include "engine/steps/elementwise.h"
#include "engine/tuning.h"

namespace netc::engine {

/// Turns a program into a plan, in one walk over its instructions. A step takes in the maps that directly follow it.
class Compiler {
 public:
  static Plan compile(const Program& program, const WeightLoader& weights, Index batch,
                      const kernels::Kernels& kernels);

 private:
  Compiler(const Program& program, const WeightLoader& weights, Index batch, Plan& plan);

  void emit_inputs();
  void emit_outputs();
  void emit(ValueId id);
  View emit_primitive(ValueId id);
  View emit_cast(const Instruction& instruction, const Shape& shape);
  View emit_gather(const Instruction& instruction, const Shape& shape);
  [[nodiscard]] bool activates_on_the_way_out(ValueId id, const Order& order) const;
  View emit_map(ValueId id);
  Chain start_chain(ValueId id);
  View finish_chain(Chain chain);

  // In compile_assembly.cpp.
  struct Part {
    View view;
    Shape corner;  ///< Its place in the whole.
  };
  [[nodiscard]] std::optional<int> assembly_axis(ValueId id) const;
  /// Whether its only reader can take its parts as they are.
  [[nodiscard]] bool is_deferred_assembly(ValueId id) const;
  std::vector<Part> parts_of(ValueId id);
  View emit_assembly(ValueId id);

  // In compile_layer.cpp.
  View emit_layer(ValueId id, Layer layer);
  std::optional<View> unflatten(ValueId x, Layer& layer, Tensor& weight);
  Piece as_piece(ValueId x);
  std::vector<Piece> winograd_input(ValueId x, ImageAxis lanes);
  View direct_input(const View& image, const ConvShape& shape, ImageAxis lanes);
  void fuse_affine(Filter& filter, int channel_axis);
  std::optional<View> fuse_operand(kernels::Epilogue& epilogue);
  void fuse_limit(kernels::Epilogue& epilogue);
  std::optional<kernels::Stage> fuse_activation(const ConvShape& shape, ImageAxis lanes);

  /// A map that is the only reader of the newest value, and has its shape.
  struct Follower {
    ValueId id;
    prim::Map map;
    size_t position;              ///< Of the newest value, among the operands.
    std::vector<ValueId> others;  ///< All of them computed already.
  };
  [[nodiscard]] std::optional<Follower> follower() const;
  void take_in(ValueId id);

  /// Views and constants are made when they are first needed.
  [[nodiscard]] bool is_deferred(ValueId id) const;
  const View& view(ValueId id);
  std::vector<View> views(const std::vector<ValueId>& ids);
  [[nodiscard]] bool is_ready(ValueId id) const;
  [[nodiscard]] Shape tile_shape(ValueId id) const;
  [[nodiscard]] Tensor constant(ValueId id) const;

  const Program& program_;
  const WeightLoader& weights_;
  Plan& plan_;
  Planner planner_;
  std::vector<int> uses_;
  std::vector<ValueId> reader_;  // Each value's first reader, or -1.
  Tuning tuning_;
  std::vector<std::optional<View>> views_;
  std::vector<bool> done_;
  ValueId newest_ = -1;     // The last instruction that the current step has taken in.
  std::vector<int> nodes_;  // Those of the current step.
};

}  // namespace netc::engine
