// transformers' ResNet.

#include <algorithm>

#include "base/text.h"
#include "ops/layers/blocks.h"
#include "pretrained/families.h"

namespace netc::pretrained {
namespace {

Value stem(Builder& b, Value x, Index channels, std::string_view activation) {
  const auto scope = b.scope("embedder.embedder");
  x = ops::padded_convolution(b, "convolution", x, channels, 7, 2, /*bias=*/false);
  return resnet_stem_pool(b, ops::activate(activation, ops::batch_norm(b, "normalization", x, {})));
}

/// Only the first block strides.
Value stage(Builder& b, std::string_view name, Value x, Index depth, ops::ResidualBlock block) {
  for (Index index = 0; index < depth; ++index, block.stride = 1) {
    x = ops::residual_block(b, formatted("{}.{}", name, index), x, block);
  }
  return x;
}

Shape resnet_image(const Config& config) { return {config.size("num_channels", 3), 0, 0}; }

Value resnet_body(const Build& build, Value x) {
  const Config& config = build.config;
  const auto scope = build.b.scope(build.body);
  const Shape widths = config.sizes("hidden_sizes", {256, 512, 1024, 2048});
  const Shape depths = config.depths("depths", {3, 4, 6, 3});
  if (depths.size() != widths.size()) config.refuse("depths", "is not as long as `hidden_sizes`");
  const std::string kind = config.text("layer_type", "bottleneck");
  if (kind != "basic" && kind != "bottleneck") config.refuse("layer_type");
  const std::string_view activation = config.activation("hidden_act", "relu");
  x = stem(build.b, x, config.size("embedding_size", 64), activation);
  for (std::size_t index = 0; index < depths.size(); ++index) {
    x = stage(build.b, formatted("encoder.stages.{}.layers", index), x, depths[index],
              {.channels = widths[index],
               .stride = index > 0 || config.flag("downsample_in_first_stage", false) ? 2 : 1,
               .bottleneck = kind == "basic" ? 0 : std::max<Index>(1, widths[index] / 4),
               .stride_first = config.flag("downsample_in_bottleneck", false),
               .inner_activation = "relu",  // transformers applies `hidden_act` only after the sum.
               .activation = activation,
               .layers = {{{"layer.0.convolution", "layer.0.normalization"},
                           {"layer.1.convolution", "layer.1.normalization"},
                           {"layer.2.convolution", "layer.2.normalization"}}},
               .shortcut = {"shortcut.convolution", "shortcut.normalization"}});
  }
  return x;
}

Value lower_resnet(const Build& build, Value x) {
  x = resnet_body(build, x);
  if (build.output == Output::Features) return x;
  x = build.b.reduce(prim::Reduce::Mean, x, {2, 3});
  if (build.output == Output::Pooled) return x;
  x = build.b.reshape(x, {x.extent(0), -1});
  const Index classes = build.config.classes();
  return classes == 0 ? x : ops::linear(build.b, "classifier.1", x, classes);
}

}  // namespace

Value resnet_stem_pool(Builder& b, Value x) {
  return b.pool({prim::Pool::Max, {3, 3}, {2, 2}, {1, 1}}, x, {ceil_div(x.extent(2), 2), ceil_div(x.extent(3), 2)});
}

Family resnet() { return {"resnet", "resnet", resnet_image, lower_resnet}; }

}  // namespace netc::pretrained
