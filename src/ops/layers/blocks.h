#pragma once

// The residual blocks, with the names of their layers as options, so that published checkpoints can use them too.

#include <array>
#include <optional>

#include "ops/layers/attention.h"
#include "ops/layers/feed_forward.h"
#include "ops/layers/norms.h"

namespace netc::ops {

struct ResidualBlock {
  struct Names {
    std::string_view conv;
    std::string_view norm;
  };

  Index channels;
  Index stride = 1;
  Index bottleneck = 0;       ///< Its channels, or 0 for a basic block.
  bool stride_first = false;  ///< A bottleneck strides in its first convolution, not its 3x3.
  std::string_view norm = "batch_norm";
  Index groups = 1;  ///< Of a group norm. 0: one for each channel.
  std::string_view inner_activation = "relu";
  std::string_view activation = "relu";  ///< After the sum.
  std::array<Names, 3> layers{{{"conv1", "norm1"}, {"conv2", "norm2"}, {"conv3", "norm3"}}};
  Names shortcut{"shortcut.0", "shortcut.1"};
};

Value residual_block(Builder& b, std::string_view name, Value x, const ResidualBlock& options);

struct TransformerBlock {
  Attention attention;
  FeedForward feed_forward;
  NormStyle norm_style;
  bool rms = false;
  bool post_norm = false;
  std::optional<double> layer_scale;  ///< A fresh scale's value.
  std::string_view attention_name = "attn";
  std::string_view feed_forward_name = "ffn";
  std::array<std::string_view, 2> norm_names{"norm1", "norm2"};
};

Value transformer_block(Builder& b, std::string_view name, Value x, const TransformerBlock& options);

}  // namespace netc::ops
