#include "ops/layers/norms.h"

#include <numeric>

#include "ops/layers/affine.h"

namespace netc::ops {
namespace {

std::vector<int> axes_after_batch(Value x) {
  std::vector<int> axes(x.rank() - 1);
  std::iota(axes.begin(), axes.end(), 1);
  return axes;
}

Value scale_and_shift_channels(Builder& b, Value x) {
  x = x * per_channel(b.parameter("weight", {x.extent(1)}, Initializer::ones()), x);
  return x + per_channel(b.parameter("bias", {x.extent(1)}, Initializer::zeros()), x);
}

}  // namespace

Value layer_norm(Builder& b, std::string_view name, Value x, const NormStyle& style) {
  const auto scope = b.scope(name);
  x = b.normalize(prim::Normalize::Standard, x, {-1}, style.eps);
  if (!style.affine) return x;
  x = x * b.parameter("weight", {x.extent(-1)}, Initializer::ones());
  return style.bias ? x + b.parameter("bias", {x.extent(-1)}, Initializer::zeros()) : x;
}

Value rms_norm(Builder& b, std::string_view name, Value x, const NormStyle& style) {
  const auto scope = b.scope(name);
  x = b.normalize(prim::Normalize::Rms, x, {-1}, style.eps);
  if (!style.affine) return x;
  const Value weight =
      b.parameter("weight", {x.extent(-1)}, style.zero_centered ? Initializer::zeros() : Initializer::ones());
  return x * (style.zero_centered ? weight + 1 : weight);
}

Value group_norm(Builder& b, std::string_view name, Value x, Index groups, const NormStyle& style) {
  const auto scope = b.scope(name);
  x = b.normalize(prim::Normalize::Standard, x, axes_after_batch(x), style.eps, groups);
  return style.affine ? scale_and_shift_channels(b, x) : x;
}

Value batch_norm(Builder& b, std::string_view name, Value x, const NormStyle& style) {
  const auto scope = b.scope(name);
  if (!style.running) {
    std::vector<int> axes = axes_after_batch(x);
    axes[0] = 0;
    x = b.normalize(prim::Normalize::Standard, x, axes, style.eps);
    return style.affine ? scale_and_shift_channels(b, x) : x;
  }
  const Shape channels{x.extent(1)};
  const Value weight = style.affine ? b.parameter("weight", channels, Initializer::ones()) : b.scalar(1, b.dtype());
  const Value bias = style.affine ? b.parameter("bias", channels, Initializer::zeros()) : b.scalar(0, b.dtype());
  const Value mean = b.buffer("running_mean", channels, Initializer::zeros());
  const Value variance = b.buffer("running_var", channels, Initializer::ones());
  b.buffer("num_batches_tracked", {}, Initializer::zeros(), DType::Int64);
  const Value scale = weight / b.map(Function::Sqrt, variance + style.eps);
  const Value shift = per_channel(bias - mean * scale, x);
  return x * per_channel(scale, x) + shift;
}

}  // namespace netc::ops
