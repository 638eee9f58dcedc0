#pragma once

// Linear layers and convolutions. Like every layer in this folder, each declares its weights under `name`, as PyTorch's
// module of that kind would, and draws them as it would.

#include <string_view>

#include "program/builder.h"

namespace netc::ops {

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
Value convolution(Builder& b, std::string_view name, Value x, const prim::Conv& conv, const Shape& kernel,
                  const Shape& result, const WeightStyle& style);
/// A square convolution that pads by half its kernel.
Value padded_convolution(Builder& b, std::string_view name, Value x, Index channels, Index kernel, Index stride,
                         bool bias);

/// Reshapes a vector so that it broadcasts along axis 1 of `x`.
Value per_channel(Value vector, Value x);

}  // namespace netc::ops
