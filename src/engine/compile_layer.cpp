// A layer and what follows it, as convolutions with an epilogue.

#include <utility>

#include "engine/compiler.h"
#include "engine/layers/pairs.h"
#include "engine/layers/triples.h"
#include "program/functions.h"

namespace netc::engine {
namespace {

/// As [batch, channels, height, width]. A linear layer's value has its channels last.
View as_image(Planner& planner, const View& value, bool is_linear) {
  const Shape& shape = value.shape;
  if (!is_linear) return value.rank() == 4 ? value : value.reshaped({shape[0], shape[1], 1, shape[2]}).value();
  const Index positions = value.size() / shape.front() / shape.back();
  return planner.reshape(value, {shape.front(), 1, positions, shape.back()}).permuted({0, 3, 1, 2});
}

Order layout(ImageAxis lanes, int rank, int channel_axis) {
  if (lanes != kWidth) return lanes_along(lanes == kBatch ? 0 : channel_axis, rank, channel_axis);
  Order order = row_major(rank);
  std::erase(order, channel_axis);
  order.insert(order.begin() + 1, channel_axis);
  return order;
}

/// As Filter::weight.
Tensor as_filter(const Tensor& weight, const Instruction& instruction, const Layer& layer) {
  View view = layout_of(weight);
  if (layer.is_linear) {
    view = view.permuted({1, 0}).reshaped({1, layer.out_channels, layer.in_channels, 1, 1}).value();
  } else {
    if (view.rank() == 3) view = view.split(2, 1);
    view = view.split(0, layer.groups);
    if (std::get<prim::Conv>(instruction.primitive).transposed) view = view.permuted({0, 2, 1, 3, 4});
  }
  return seen_through(weight, view);
}

Tensor taps_of_phase(const Tensor& weight, const Phase& row, const Phase& column) {
  return seen_through(weight, layout_of(weight)
                                  .sliced(3, row.first_tap, row.window.taps, row.tap_step)
                                  .sliced(4, column.first_tap, column.window.taps, column.tap_step));
}

View outputs_of_phase(const View& image, const Phase& row, const Phase& column) {
  if (image.buffer < 0) return image;
  return image.sliced(kHeight, row.first_out, row.window.out, row.out_step)
      .sliced(kWidth, column.first_out, column.window.out, column.out_step);
}

}  // namespace

/// A linear layer after a flatten is a convolution as large as the image, which spares the flatten its copy.
std::optional<View> Compiler::unflatten(ValueId x, Layer& layer, Tensor& weight) {
  const Instruction& source = program_.instructions[x];
  if (views_[x] || !is_any_of<prim::Reshape>(source.primitive) || source.type.shape.size() != 2) return std::nullopt;
  const View whole = view(source.operands[0]);
  if ((whole.rank() != 3 && whole.rank() != 4) || whole.reshaped(tile_shape(x))) return std::nullopt;
  View image = as_image(planner_, whole, false);
  Shape shape = image.shape;
  layer.in_channels = shape[kChannels];
  layer.rows = {Phase{{.in = shape[kHeight], .taps = shape[kHeight]}}};
  layer.columns = {Phase{{.in = shape[kWidth], .taps = shape[kWidth]}}};
  shape[kBatch] = layer.out_channels;
  weight = seen_through(weight, layout_of(weight).reshaped(shape).value().split(0, 1));
  return image;
}

/// Nearest upsampling is a reshape of [B, C, H, repeats, W, repeats].
Piece Compiler::as_piece(ValueId x) {
  const Instruction& source = program_.instructions[x];
  if (!views_[x] && is_any_of<prim::Reshape>(source.primitive) && source.type.shape.size() == 4) {
    const View blocks = view(source.operands[0]);
    const Shape& shape = blocks.shape;
    if (blocks.rank() == 6 && blocks.strides[3] == 0 && blocks.strides[5] == 0 &&
        tile_shape(x) == Shape{shape[0], shape[1], shape[2] * shape[3], shape[4] * shape[5]}) {
      return {blocks.permuted({0, 1, 2, 4}), {shape[3], shape[5]}};
    }
  }
  return {as_image(planner_, view(x), false)};
}

std::vector<Piece> Compiler::winograd_input(ValueId x, ImageAxis lanes) {
  const bool joins = !views_[x] && is_any_of<prim::Concat>(program_.instructions[x].primitive);
  const Order order = layout(lanes, 4, kChannels);
  std::vector<Piece> pieces;
  for (const ValueId part : joins ? program_.instructions[x].operands : std::vector{x}) {
    View& view = pieces.emplace_back(as_piece(part)).view;
    if (!view.is_dense(order, lanes == kBatch ? 2 : 1)) view = planner_.copied(view, order);
  }
  return pieces;
}

View Compiler::direct_input(const View& image, const ConvShape& shape, ImageAxis lanes) {
  const Order order = layout(lanes, 4, kChannels);
  if (lanes != kChannels) return planner_.in_whole_vectors(image, order);
  return shape.in_channels > kFewChannels || shape.is_depthwise() ? planner_.in_lanes(image, order) : image;
}

/// Constants that scale or shift each channel go into the weights: biases, batch norms, gains.
void Compiler::fuse_affine(Filter& filter, int channel_axis) {
  const Shape& shape = program_.type(newest_).shape;
  const Index channels = shape[channel_axis];
  for (auto next = follower(); next && next->others.size() == 1; next = follower()) {
    const Type& other = program_.type(next->others[0]);
    const Function function = next->map.function;
    const bool commutes = function == Function::Add || function == Function::Multiply;
    const Index axis = std::ssize(other.shape) - (std::ssize(shape) - channel_axis);
    const Index count = element_count(other.shape);
    if (other.batched || (!commutes && next->position != 0) ||
        (count > 1 && (axis < 0 || other.shape[axis] != count))) {
      return;
    }

    const std::vector<float> values = to_floats(constant(next->others[0]));
    const bool scales = function == Function::Multiply || function == Function::Divide;
    filter.bias.resize(channels, 0);
    if (scales) filter.scale.resize(channels, 1);
    for (Index channel = 0; channel < channels; ++channel) {
      const double value = values[count == 1 ? 0 : channel];
      filter.bias[channel] = static_cast<float>(apply(next->map, filter.bias[channel], value));
      if (scales) filter.scale[channel] = static_cast<float>(apply(next->map, filter.scale[channel], value));
    }
    take_in(next->id);
  }
}

/// A residual or a gate.
std::optional<View> Compiler::fuse_operand(kernels::Epilogue& epilogue) {
  const auto next = follower();
  if (!next || (next->map.function != Function::Add && next->map.function != Function::Multiply)) return std::nullopt;
  const Type& other = program_.type(next->others[0]);
  if (!other.batched || other.shape != program_.type(newest_).shape) return std::nullopt;
  epilogue.multiplies = next->map.function == Function::Multiply;
  take_in(next->id);
  return view(next->others[0]);
}

void Compiler::fuse_limit(kernels::Epilogue& epilogue) {
  const auto next = follower();
  if (!next || (next->map.function != Function::Clamp && next->map.function != Function::HardSwish)) return;
  epilogue.limit = next->map.function == Function::Clamp ? kernels::Epilogue::Clamp : kernels::Epilogue::HardSwish;
  epilogue.low = static_cast<float>(next->map.a);
  epilogue.high = static_cast<float>(next->map.b);
  take_in(next->id);
}

/// A product of one column waits on its loads, and has the time and the registers for an activation. Wider ones do not.
std::optional<kernels::Stage> Compiler::fuse_activation(const ConvShape& shape, ImageAxis lanes) {
  const kernels::Kernels& kernels = planner_.kernels();
  const auto next = follower();
  const bool one_column =
      lanes == kChannels && shape.out_channels <= kernels.lanes && nearly_fills(shape.out_channels, kernels.lanes);
  if (!next || !kernels::is_common_activation(next->map.function) || !one_column || kernels.panel_vectors < 4) {
    return std::nullopt;
  }
  take_in(next->id);
  return as_stage(next->map);
}

View Compiler::emit_layer(ValueId id, Layer layer) {
  const Instruction& instruction = program_.instructions[id];
  const ValueId x = instruction.operands[0];
  const LayerChoice choice = tuning_.layers.at(id);
  const ImageAxis lanes = choice.lanes;
  const int rank = static_cast<int>(instruction.type.shape.size());
  const int channel_axis = layer.is_linear ? rank - 1 : 1;

  Convolution conv{.weights_are_cached = tuning_.weights.cached};
  const auto load_weight = [&] { return as_filter(constant(instruction.operands[1]), instruction, layer); };
  Tensor weight = load_weight();
  std::optional<View> image = layer.is_linear ? unflatten(x, layer, weight) : std::nullopt;
  fuse_affine(conv.filter, channel_axis);
  // With pixels in the lanes, each phase of a transposed convolution writes whole rows, which are interleaved
  // afterwards.
  const Index row_phases = lanes == kWidth ? std::ssize(layer.columns) : 1;
  View operand;
  if (const auto found = row_phases > 1 ? std::nullopt : fuse_operand(conv.epilogue)) {
    operand = planner_.dense(as_image(planner_, *found, layer.is_linear), layout(lanes, 4, kChannels));
  }
  fuse_limit(conv.epilogue);
  Shape shape = tile_shape(id);
  const Index width = std::exchange(shape.back(), round_up(shape.back(), row_phases));
  View result = planner_.allocate(shape, layout(lanes, rank, channel_axis));
  const View out = as_image(planner_, result, layer.is_linear);

  for (const Phase& row : layer.rows) {
    for (Phase column : layer.columns) {
      if (row_phases > 1) {
        column.first_out *= shape.back() / row_phases;
        column.out_step = 1;
      }
      conv.shape = layer.shape(plan_.tile, row, column);
      conv.filter.weight = taps_of_phase(weight, row, column);
      conv.load_weight = [&] { return taps_of_phase(load_weight(), row, column); };
      conv.out = outputs_of_phase(out, row, column);
      conv.operand = outputs_of_phase(operand, row, column);
      const Method method = best_method(planner_.kernels(), conv.shape, choice, tuning_.weights);
      if (method.winograd > 0 && !layer.is_linear) {
        conv.in = winograd_input(x, lanes);
        emit_winograd(planner_, conv, method);
        continue;
      }
      if (!image) image = as_image(planner_, view(x), layer.is_linear);
      conv.in = {{direct_input(*image, conv.shape, lanes)}};
      if (lanes == kChannels && conv.shape.is_depthwise()) {
        emit_depthwise(planner_, conv);
        continue;
      }
      if (method.by_triples && conv.out.is_dense(lanes_along(kChannels, 4))) {
        emit_triples(planner_, conv);
        continue;
      }
      if (layer.rows.size() * layer.columns.size() == 1) conv.activation = fuse_activation(conv.shape, lanes);
      emit_direct(planner_, method.in_pairs ? paired(planner_, conv) : conv, method);
    }
  }
  if (row_phases == 1) return result;
  std::vector<int> interleaved = row_major(rank + 1);
  std::swap(interleaved[rank - 1], interleaved[rank]);
  return planner_.reshape(result.split(rank - 1, row_phases).permuted(interleaved), shape).sliced(rank - 1, 0, width);
}

}  // namespace netc::engine
