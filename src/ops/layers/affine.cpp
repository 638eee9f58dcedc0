#include "ops/layers/affine.h"

#include <cmath>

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
  const Value row = b.matmul(b.unsqueeze(u, 0), matrix);
  const Value sigma = b.squeeze(b.matmul(row, b.unsqueeze(v, 1)), 0);
  return b.scalar(1, b.dtype()) / sigma;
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
  if (style.bias) {
    affine.bias = b.parameter("bias", {shape[output_axis] * groups}, style.equalized ? Initializer::zeros() : uniform);
  }
  return affine;
}

Value linear(Builder& b, std::string_view name, Value x, Index width, const WeightStyle& style) {
  const Affine affine = declare_affine(b, name, {width, x.extent(-1)}, style);
  x = b.matmul(x, b.transpose(affine.weight));
  if (affine.gain) x = x * affine.gain;
  return affine.bias ? x + affine.bias : x;
}

Value convolution(Builder& b, std::string_view name, Value x, const prim::Conv& conv, const Shape& kernel,
                  const Shape& result, const WeightStyle& style) {
  Shape shape = kernel;
  shape.insert(shape.begin(), (conv.transposed ? result[1] : x.extent(1)) / conv.groups);
  shape.insert(shape.begin(), conv.transposed ? x.extent(1) : result[1]);
  const Affine affine =
      declare_affine(b, name, shape, style, conv.transposed ? 1 : 0, conv.transposed ? conv.groups : 1);
  x = b.conv(conv, x, affine.weight, {result.begin() + 2, result.end()});
  if (affine.gain) x = x * affine.gain;
  return affine.bias ? x + per_channel(affine.bias, x) : x;
}

Value padded_convolution(Builder& b, std::string_view name, Value x, Index channels, Index kernel, Index stride,
                         bool bias) {
  return convolution(b, name, x, {.stride = {stride, stride}, .padding = {kernel / 2, kernel / 2}}, {kernel, kernel},
                     {x.extent(0), channels, ceil_div(x.extent(2), stride), ceil_div(x.extent(3), stride)}, {bias});
}

Value per_channel(Value vector, Value x) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = vector.extent(0);
  return x.builder->reshape(vector, shape);
}

}  // namespace netc::ops
