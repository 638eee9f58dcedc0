#pragma once

// The layers that operators are made of. Each declares its weights under `name`, as PyTorch's module of that name
// would, and draws them as it would.

#include <string_view>

#include "program/builder.h"

namespace netc::ops {

inline Initializer zeros() { return Initializer::constant(0); }
inline Initializer ones() { return Initializer::constant(1); }

struct WeightStyle {
  bool bias = true;
  bool equalized = false;
  bool spectral_norm = false;
};

/// A layer's stored values. It computes product(x, weight) * gain + bias.
struct Affine {
  Value weight;
  Value gain;  ///< Null, or one element. Scaling the product is cheaper than scaling the weight.
  Value bias;  ///< Null, or one for each output.
};

/// The outputs are `output_axis` of the weight, in each of `groups`.
Affine declare_affine(Builder& b, std::string_view name, const Shape& shape, const WeightStyle& style,
                      int output_axis = 0, Index groups = 1);

Value linear(Builder& b, std::string_view name, Value x, Index width, const WeightStyle& style = {});

/// The result's channels and size are those of `result`. A 1-D `kernel` has one extent.
Value convolution(Builder& b, std::string_view name, Value x, prim::Conv conv, const Shape& kernel, const Shape& result,
                  const WeightStyle& style);
/// A square convolution that pads by half its kernel.
Value padded_convolution(Builder& b, std::string_view name, Value x, Index channels, Index kernel, Index stride,
                         bool bias);
/// Cuts an image into squares and projects each: [B, patches, width].
Value embed_patches(Builder& b, std::string_view name, Value x, Index width, Index patch);

/// Reshapes a vector so that it broadcasts along axis 1 of `x`.
Value per_channel(Value vector, Value x);
/// The axes of `x` from `first` on.
std::vector<int> axes_from(int first, Value x);

struct NormStyle {
  double eps = 1e-5;
  bool affine = true;
  bool bias = true;
  bool zero_centered = false;  ///< rms_norm scales by 1 + weight.
  bool running = true;         ///< batch_norm uses stored statistics, not the batch's.
};

Value layer_norm(Builder& b, std::string_view name, Value x, const NormStyle& style);
Value rms_norm(Builder& b, std::string_view name, Value x, const NormStyle& style);
Value group_norm(Builder& b, std::string_view name, Value x, Index groups, const NormStyle& style);
Value batch_norm(Builder& b, std::string_view name, Value x, const NormStyle& style);

/// One of activation_arg()'s choices.
prim::Map activation_named(std::string_view name);
Value activate(std::string_view name, Value x);

struct FeedForward {
  Index hidden;
  std::string_view activation = "gelu";
  bool gated = false;
  WeightStyle style;
  std::string_view up = "up";
  std::string_view down = "down";
  std::string_view gate = "gate";
};

/// down(activation(up(x))), or if gated, down(activation(gate(x)) * up(x)).
Value feed_forward(Builder& b, std::string_view name, Value x, const FeedForward& options);

/// Adds the first rows of a learned table with `rows` rows.
Value add_positions(Builder& b, std::string_view name, Value x, Index rows);
/// Puts the learned token at `path` before a sequence.
Value prepend_token(Builder& b, std::string_view path, Value x);

/// Removes an axis of extent 1.
Value squeeze(Value x, int axis);
/// Inserts one.
Value unsqueeze(Value x, int axis);

}  // namespace netc::ops
