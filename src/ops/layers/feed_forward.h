#pragma once

#include <string_view>

#include "ops/layers/affine.h"

namespace netc::ops {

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

}  // namespace netc::ops
