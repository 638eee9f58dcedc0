#include "ops/layers.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace netc::ops {
namespace {

/// 1 / (u W v), where W is the weight as a matrix whose rows are its outputs.
Value inverse_spectral_norm(Builder& b, Value weight, int output_axis) {
  const Value matrix = b.reshape(b.transpose(weight, 0, output_axis), {weight.extent(output_axis), -1});
  const auto singular = [&](std::string_view name, Initializer::Kind kind, Index length) {
    return b.buffer(name, {length}, {.kind = kind, .source = b.weight_index(weight), .axis = output_axis});
  };
  const Value u = singular("parametrizations.weight.0._u", Initializer::LeftSingular, matrix.extent(0));
  const Value v = singular("parametrizations.weight.0._v", Initializer::RightSingular, matrix.extent(1));
  const Value row = b.matmul(unsqueeze(u, 0), matrix);
  const Value sigma = squeeze(b.matmul(row, unsqueeze(v, 1)), 0);
  return b.scalar(1, b.dtype()) / sigma;
}

bool is_all_zeros(const Program& program, ValueId value) {
  const Instruction& view = program.instructions[value];
  if (!std::holds_alternative<prim::Broadcast>(view.primitive)) return false;
  const Instruction& source = program.instructions[view.operands[0]];
  const auto* literal = std::get_if<prim::Literal>(&source.primitive);
  return literal != nullptr && source.type.shape.empty() && literal->element(0) == 0;
}

/// Moves zeros that were joined around `x` into the convolution's own padding, which costs no copy.
Value absorb_padding(Value x, prim::Conv& conv) {
  const Program& program = x.builder->program();
  while (const auto* concat = std::get_if<prim::Concat>(&program.instructions[x.id].primitive)) {
    const std::vector<ValueId>& parts = program.instructions[x.id].operands;
    const std::size_t before = is_all_zeros(program, parts.front()) ? 1 : 0;
    const std::size_t after = is_all_zeros(program, parts.back()) ? 1 : 0;
    if (concat->axis < 2 || parts.size() != before + 1 + after) break;
    if (before != 0) conv.padding[concat->axis + 2 - x.rank()] += program.type(parts.front()).shape[concat->axis];
    x.id = parts[before];
  }
  return x;
}

Value scale_and_shift_channels(Builder& b, Value x) {
  x = x * per_channel(b.parameter("weight", {x.extent(1)}, ones()), x);
  return x + per_channel(b.parameter("bias", {x.extent(1)}, zeros()), x);
}

}  // namespace

Affine declare_affine(Builder& b, std::string_view name, const Shape& shape, const WeightStyle& style, int output_axis,
                      Index groups) {
  const auto scope = b.scope(name);
  const Index fan_in = element_count(shape) / shape[0];
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  const Initializer uniform = Initializer::uniform(-bound, bound);
  Affine affine;
  affine.weight = b.parameter(style.spectral_norm ? "parametrizations.weight.original" : "weight", shape,
                              style.equalized ? Initializer::normal(1) : uniform);
  if (style.equalized) affine.gain = b.scalar(bound, b.dtype());
  if (style.spectral_norm) affine.gain = inverse_spectral_norm(b, affine.weight, output_axis);
  if (style.bias) affine.bias = b.parameter("bias", {shape[output_axis] * groups}, style.equalized ? zeros() : uniform);
  return affine;
}

Value linear(Builder& b, std::string_view name, Value x, Index width, const WeightStyle& style) {
  const Affine affine = declare_affine(b, name, {width, x.extent(-1)}, style);
  x = b.matmul(x, b.transpose(affine.weight));
  if (affine.gain) x = x * affine.gain;
  return affine.bias ? x + affine.bias : x;
}

Value convolution(Builder& b, std::string_view name, Value x, prim::Conv conv, const Shape& kernel, const Shape& result,
                  const WeightStyle& style) {
  Shape shape = kernel;
  shape.insert(shape.begin(), (conv.transposed ? result[1] : x.extent(1)) / conv.groups);
  shape.insert(shape.begin(), conv.transposed ? x.extent(1) : result[1]);
  const Affine affine =
      declare_affine(b, name, shape, style, conv.transposed ? 1 : 0, conv.transposed ? conv.groups : 1);
  if (!conv.transposed) x = absorb_padding(x, conv);
  x = b.conv(conv, x, affine.weight, {result.begin() + 2, result.end()});
  if (affine.gain) x = x * affine.gain;
  return affine.bias ? x + per_channel(affine.bias, x) : x;
}

Value padded_convolution(Builder& b, std::string_view name, Value x, Index channels, Index kernel, Index stride,
                         bool bias) {
  return convolution(b, name, x, {.stride = {stride, stride}, .padding = {kernel / 2, kernel / 2}}, {kernel, kernel},
                     {x.extent(0), channels, ceil_div(x.extent(2), stride), ceil_div(x.extent(3), stride)}, {bias});
}

Value embed_patches(Builder& b, std::string_view name, Value x, Index width, Index patch) {
  x = convolution(b, name, x, {.stride = {patch, patch}}, {patch, patch},
                  {x.extent(0), width, x.extent(2) / patch, x.extent(3) / patch}, {});
  return b.reshape(b.permute(x, {0, 2, 3, 1}), {x.extent(0), -1, width});
}

Value per_channel(Value vector, Value x) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = vector.extent(0);
  return x.builder->reshape(vector, shape);
}

std::vector<int> axes_from(int first, Value x) {
  std::vector<int> axes(x.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value layer_norm(Builder& b, std::string_view name, Value x, const NormStyle& style) {
  const auto scope = b.scope(name);
  x = b.normalize(prim::Normalize::Standard, x, {-1}, style.eps);
  if (!style.affine) return x;
  x = x * b.parameter("weight", {x.extent(-1)}, ones());
  return style.bias ? x + b.parameter("bias", {x.extent(-1)}, zeros()) : x;
}

Value rms_norm(Builder& b, std::string_view name, Value x, const NormStyle& style) {
  const auto scope = b.scope(name);
  x = b.normalize(prim::Normalize::Rms, x, {-1}, style.eps);
  if (!style.affine) return x;
  const Value weight = b.parameter("weight", {x.extent(-1)}, style.zero_centered ? zeros() : ones());
  return x * (style.zero_centered ? weight + 1 : weight);
}

Value group_norm(Builder& b, std::string_view name, Value x, Index groups, const NormStyle& style) {
  const auto scope = b.scope(name);
  x = b.normalize(prim::Normalize::Standard, x, axes_from(1, x), style.eps, groups);
  return style.affine ? scale_and_shift_channels(b, x) : x;
}

Value batch_norm(Builder& b, std::string_view name, Value x, const NormStyle& style) {
  const auto scope = b.scope(name);
  if (!style.running) {
    std::vector<int> axes = axes_from(1, x);
    axes[0] = 0;
    x = b.normalize(prim::Normalize::Standard, x, axes, style.eps);
    return style.affine ? scale_and_shift_channels(b, x) : x;
  }
  const Shape channels{x.extent(1)};
  const Value weight = style.affine ? b.parameter("weight", channels, ones()) : b.scalar(1, b.dtype());
  const Value bias = style.affine ? b.parameter("bias", channels, zeros()) : b.scalar(0, b.dtype());
  const Value mean = b.buffer("running_mean", channels, zeros());
  const Value variance = b.buffer("running_var", channels, ones());
  b.buffer("num_batches_tracked", {}, zeros(), DType::Int64);
  const Value scale = weight / b.map(Function::Sqrt, variance + style.eps);
  const Value shift = per_channel(bias - mean * scale, x);
  return x * per_channel(scale, x) + shift;
}

prim::Map activation_named(std::string_view name) {
  if (name == "gelu") return {Function::Gelu};
  if (name == "gelu_tanh") return {Function::GeluTanh};
  if (name == "relu") return {Function::Clamp, 0, HUGE_VAL};
  return {Function::Silu, name == "quick_gelu" ? 1.702 : 1};
}

Value activate(std::string_view name, Value x) { return x.builder->map(activation_named(name), {x}); }

Value feed_forward(Builder& b, std::string_view name, Value x, const FeedForward& options) {
  const auto scope = b.scope(name);
  const std::string_view first = options.gated ? options.gate : options.up;
  Value hidden = activate(options.activation, linear(b, first, x, options.hidden, options.style));
  if (options.gated) hidden = linear(b, options.up, x, options.hidden, options.style) * hidden;
  return linear(b, options.down, hidden, x.extent(-1), options.style);
}

Value add_positions(Builder& b, std::string_view name, Value x, Index rows) {
  const auto scope = b.scope(name);
  return x + b.slice(b.parameter("weight", {rows, x.extent(2)}, Initializer::normal(0.02)), 0, 0, x.extent(1));
}

Value prepend_token(Builder& b, std::string_view path, Value x) {
  const Value token = b.parameter(path, {1, 1, x.extent(2)}, Initializer::normal(0.02));
  return b.concat({b.broadcast_batch(squeeze(token, 0), x), x}, 1);
}

Value squeeze(Value x, int axis) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return x.builder->reshape(x, std::move(shape));
}

Value unsqueeze(Value x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return x.builder->reshape(x, std::move(shape));
}

}  // namespace netc::ops
