#include "ops/layers/blocks.h"

namespace netc::ops {

Value residual_block(Builder& b, std::string_view name, Value x, const ResidualBlock& options) {
  const auto scope = b.scope(name);
  const auto layer = [&](const ResidualBlock::Names& names, Value in, Index channels, Index kernel, Index stride) {
    const Value out = padded_convolution(b, names.conv, in, channels, kernel, stride, options.norm == "none");
    if (options.norm == "batch_norm") return batch_norm(b, names.norm, out, {});
    const Index groups = options.groups > 0 ? options.groups : channels;
    return options.norm == "group_norm" ? group_norm(b, names.norm, out, groups, {}) : out;
  };
  const auto& [first, second, third] = options.layers;
  // The shortcut comes first, so that it is ready to be added as the last convolution finishes.
  const bool reshapes = options.stride != 1 || x.extent(1) != options.channels;
  const Value shortcut = reshapes ? layer(options.shortcut, x, options.channels, 1, options.stride) : x;
  const auto inner = [&](const ResidualBlock::Names& names, Index channels, Index kernel, Index stride) {
    return activate(options.inner_activation, layer(names, x, channels, kernel, stride));
  };
  if (options.bottleneck > 0) {
    x = inner(first, options.bottleneck, 1, options.stride_first ? options.stride : 1);
    x = inner(second, options.bottleneck, 3, options.stride_first ? 1 : options.stride);
    x = layer(third, x, options.channels, 1, 1);
  } else {
    x = inner(first, options.channels, 3, options.stride);
    x = layer(second, x, options.channels, 3, 1);
  }
  return activate(options.activation, x + shortcut);
}

Value transformer_block(Builder& b, std::string_view name, Value x, const TransformerBlock& options) {
  const auto scope = b.scope(name);
  for (const int half : {0, 1}) {
    const auto norm = [&](Value in) {
      return (options.rms ? rms_norm : layer_norm)(b, options.norm_names[half], in, options.norm_style);
    };
    Value branch = options.post_norm ? x : norm(x);
    branch = half == 0 ? attention(b, options.attention_name, branch, branch, options.attention)
                       : feed_forward(b, options.feed_forward_name, branch, options.feed_forward);
    if (options.layer_scale) {
      const Initializer fresh = Initializer::constant(*options.layer_scale);
      branch = branch * b.parameter(half == 0 ? "gamma1" : "gamma2", {x.extent(2)}, fresh);
    }
    x = options.post_norm ? norm(branch + x) : branch + x;
  }
  return x;
}

}  // namespace netc::ops
