#include "engine/layers/layer.h"

#include <algorithm>
#include <numeric>

namespace netc::engine {
namespace {

std::vector<Subgrid> transposed_subgrids(const Window& whole) {
  // Input i and tap t meet at output i * stride - padding + t * dilation. Taps run backwards, so that inputs run
  // forwards.
  const Index shared = std::gcd(whole.stride, whole.dilation);
  const Index tap_step = whole.stride / shared;
  std::vector<Subgrid> subgrids;
  for (Index first = 0; first < std::min(whole.stride, whole.out); ++first) {
    const auto distance = [&](Index tap) { return first + whole.padding - tap * whole.dilation; };
    Index last = whole.taps - 1;
    while (last >= 0 && distance(last) % whole.stride != 0) --last;
    const Window window{.in = whole.in,
                        .out = ceil_div(whole.out - first, whole.stride),
                        .taps = last < 0 ? 0 : last / tap_step + 1,
                        .padding = -distance(last) / whole.stride,
                        .dilation = whole.dilation / shared};
    subgrids.push_back({window, first, whole.stride, std::max<Index>(last, 0), -tap_step});
  }
  return subgrids;
}

bool is_zero_padding_of_image(const Instruction& instruction, const Type& operand) {
  const auto* pad = std::get_if<prim::Pad>(&instruction.primitive);
  return pad != nullptr && pad->mode == prim::Pad::Constant && pad->value == 0 &&
         instruction.type.shape[kChannels] == operand.shape[kChannels];
}

std::vector<Layer::Piece> pieces_of(const Program& program, ValueId input) {
  const Instruction& instruction = program.instructions[input];
  const auto* concat = std::get_if<prim::Concat>(&instruction.primitive);
  const bool joins_channels = concat != nullptr && concat->axis == kChannels;
  std::vector<Layer::Piece> pieces;
  for (const ValueId part : joins_channels ? instruction.operands : std::vector{input}) {
    const std::optional<prim::Pair> repeats = repeats_of(program, part);
    pieces.push_back(repeats ? Layer::Piece{program.instructions[part].operands[0], *repeats} : Layer::Piece{part});
  }
  return pieces;
}

/// Whether no output along `axis` reads an input that comes after its own place.
bool looks_only_back(const Program& program, const Instruction& instruction, size_t axis, const Window& window,
                     bool transposed) {
  if (window.taps == 1) return false;
  if (transposed) return instruction.type.shape.size() == 3 && window.padding == 0;
  const Index reach = (window.taps - 1) * window.dilation;
  const auto* pad = std::get_if<prim::Pad>(&program.instructions[instruction.operands[0]].primitive);
  return window.padding >= reach || (pad != nullptr && pad->before[axis] >= reach);
}

Layer conv_layer(const Program& program, const Instruction& instruction, const prim::Conv& conv) {
  const Shape& weight = program.type(instruction.operands[1]).shape;
  const Shape& out = instruction.type.shape;
  Layer layer{.kind = conv.transposed ? Layer::TransposedConv : Layer::Conv, .input = instruction.operands[0]};
  Shape margins(out.size());
  while (!conv.transposed) {
    const Instruction& source = program.instructions[layer.input];
    if (source.operands.empty() || !is_zero_padding_of_image(source, program.type(source.operands[0]))) break;
    std::ranges::transform(margins, std::get<prim::Pad>(source.primitive).before, margins.begin(), std::plus<>());
    layer.input = source.operands[0];
  }
  const Shape& in = program.type(layer.input).shape;
  layer.pieces = pieces_of(program, layer.input);
  layer.groups = conv.groups;
  layer.in_channels = in[kChannels] / conv.groups;
  layer.out_channels = out[kChannels] / conv.groups;

  std::vector<Subgrid> subgrids[2] = {{Subgrid{}}, {Subgrid{}}};
  for (size_t axis = 2; axis < in.size(); ++axis) {
    const size_t side = axis + 2 - in.size();
    Window window{.in = in[axis],
                  .out = out[axis],
                  .taps = weight[axis],
                  .stride = conv.stride[side],
                  .padding = conv.padding[side] + margins[axis],
                  .dilation = conv.dilation[side]};
    // Where these play no part, they may be huge.
    if (window.taps == 1) window.dilation = 1;
    if (window.out == 1 && !conv.transposed) window.stride = 1;
    layer.is_causal |= looks_only_back(program, instruction, axis, window, conv.transposed);
    subgrids[side] = conv.transposed ? transposed_subgrids(window) : std::vector{Subgrid{window}};
  }
  for (const Subgrid& y : subgrids[0]) {
    for (const Subgrid& x : subgrids[1]) layer.parts.push_back({y, x});
  }
  layer.column_parts = std::ssize(subgrids[1]);
  return layer;
}

/// Whether a value comes from a convolution or a pool, whose results seldom lie in the order that flattening wants.
bool is_feature_map(const Program& program, ValueId id) {
  const size_t rank = program.type(id).shape.size();
  while (is_any_of<prim::Map, prim::Normalize>(program.instructions[id].primitive)) {
    id = program.instructions[id].operands[0];
  }
  return is_any_of<prim::Conv, prim::Pool>(program.instructions[id].primitive) && program.type(id).shape.size() == rank;
}

Layer linear_layer(const Program& program, const Instruction& instruction) {
  const ValueId input = instruction.operands[0];
  const Instruction& source = program.instructions[input];
  const Shape& in = source.type.shape;
  Layer layer{
      .kind = Layer::Linear, .input = input, .in_channels = in.back(), .out_channels = instruction.type.shape.back()};
  const Index positions = element_count(in) / in.front() / in.back();
  layer.parts = {{.x = {{.in = positions, .out = positions}}}};
  if (is_any_of<prim::Reshape>(source.primitive) && in.size() == 2 && is_feature_map(program, source.operands[0])) {
    const Shape& image = program.type(source.operands[0]).shape;
    const Index height = image.size() == 4 ? image[kHeight] : 1;
    layer.kind = Layer::FlattenedLinear;
    layer.input = source.operands[0];
    layer.in_channels = image[kChannels];
    layer.parts = {{.y = {{.in = height, .taps = height}}, .x = {{.in = image.back(), .taps = image.back()}}}};
  }
  layer.pieces = {{layer.input}};
  return layer;
}

}  // namespace

std::vector<Window::Segment> Window::segments() const {
  const auto taps_below = [&](Index o, Index limit) {
    return std::min(taps, ceil_div(std::max<Index>(0, limit + padding - o * stride), dilation));
  };
  std::vector<Segment> result;
  for (Index o = 0; o < out;) {
    const Index first_tap = taps_below(o, 0);
    const Index count = taps_below(o, in) - first_tap;
    // The outputs that have every tap are the bulk, and are counted at once.
    const Index last_whole = taps == 0 ? out : (in - 1 + padding - (taps - 1) * dilation) / stride;
    const Index span = count == taps ? std::min(out, last_whole + 1) - o : 1;
    if (!result.empty() && result.back().first_tap == first_tap && result.back().taps == count) {
      result.back().count += span;
    } else {
      result.push_back({o, span, first_tap, count});
    }
    o += span;
  }
  return result;
}

std::vector<Index> input_offsets(Index count, Index first, Index step, Index extent, Index repeats, Index stride) {
  std::vector<Index> offsets(count);
  for (Index i = 0, at = first; i < count; ++i, at += step) {
    offsets[i] = at < 0 || at >= extent ? -1 : at / repeats * stride;
  }
  return offsets;
}

ConvShape Layer::shape(Index tile, const Subconvolution& part) const {
  return {.batch = tile * batch_multiple,
          .groups = groups,
          .in_channels = in_channels,
          .out_channels = out_channels,
          .y = part.y.window,
          .x = part.x.window,
          .is_whole_layer = parts.size() == 1,
          .is_causal = is_causal,
          .is_bfloat16 = is_bfloat16};
}

std::optional<Layer> as_layer(const Program& program, ValueId value) {
  const Instruction& instruction = program.instructions[value];
  if (!is_any_of<prim::Conv, prim::MatMul>(instruction.primitive) || program.type(instruction.operands[1]).batched) {
    return std::nullopt;
  }
  const auto* conv = std::get_if<prim::Conv>(&instruction.primitive);
  Layer layer = conv != nullptr ? conv_layer(program, instruction, *conv) : linear_layer(program, instruction);
  layer.weight = instruction.operands[1];
  layer.batch_multiple = instruction.type.shape[0];
  layer.is_bfloat16 = instruction.type.dtype == DType::BFloat16;
  return layer;
}

std::optional<prim::Pair> repeats_of(const Program& program, ValueId value) {
  const auto& [primitive, operands, type, node] = program.instructions[value];
  const auto* sample = std::get_if<prim::Sample>(&primitive);
  if (sample == nullptr || sample->mode != prim::Sample::Nearest || operands.size() > 1) return std::nullopt;
  const Shape& in = program.type(operands[0]).shape;
  if (type.shape[kHeight] % in[kHeight] != 0 || type.shape[kWidth] % in[kWidth] != 0) return std::nullopt;
  return prim::Pair{type.shape[kHeight] / in[kHeight], type.shape[kWidth] / in[kWidth]};
}

}  // namespace netc::engine
