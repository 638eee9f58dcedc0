#pragma once

// Activations by name, and the feed-forward layer that is built around one.

#include <string_view>

#include "ops/layers/affine.h"

namespace netc::ops {

/// "gelu", "gelu_tanh", "relu", "silu" or "quick_gelu".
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

}  // namespace netc::ops
