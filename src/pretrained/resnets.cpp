// ResNets, as timm and transformers name them.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "ops/layers/blocks.h"
#include "pretrained/families.h"

namespace netc::pretrained {
namespace {

Value stem(Builder& b, Value x, Index channels, const ops::ResidualBlock::Names& names, std::string_view activation) {
  x = ops::batch_norm(b, names.norm, ops::padded_convolution(b, names.conv, x, channels, 7, 2, /*bias=*/false), {});
  return b.pool({prim::Pool::Max, {3, 3}, {2, 2}, {1, 1}}, ops::activate(activation, x),
                {ceil_div(x.extent(2), 2), ceil_div(x.extent(3), 2)});
}

/// Only the first block strides.
Value stage(Builder& b, std::string_view name, Value x, Index depth, ops::ResidualBlock block) {
  for (Index index = 0; index < depth; ++index, block.stride = 1) {
    x = ops::residual_block(b, formatted("{}.{}", name, index), x, block);
  }
  return x;
}

Value mean_pixel(Builder& b, Value x) { return b.reduce(prim::Reduce::Mean, x, {2, 3}); }
Value as_vector(Builder& b, Value x) { return b.reshape(x, {x.extent(0), -1}); }

/// A timm config has only the architecture's name.
struct TimmVariant {
  std::string_view name;
  std::array<Index, 4> depths;
  Index bottleneck;  ///< Channels in the first stage, or 0 for basic blocks.
};

constexpr auto kTimmVariants = std::to_array<TimmVariant>({
    {"resnet18", {2, 2, 2, 2}, 0},
    {"resnet34", {3, 4, 6, 3}, 0},
    {"resnet26", {2, 2, 2, 2}, 64},
    {"resnet50", {3, 4, 6, 3}, 64},
    {"resnet101", {3, 4, 23, 3}, 64},
    {"resnet152", {3, 8, 36, 3}, 64},
    {"resnet200", {3, 24, 36, 3}, 64},
    {"wide_resnet50_2", {3, 4, 6, 3}, 128},
    {"wide_resnet101_2", {3, 4, 23, 3}, 128},
});

const TimmVariant& timm_variant(const Config& config) {
  std::vector<std::string_view> names;
  for (const TimmVariant& variant : kTimmVariants) {
    if (variant.name == config.text("architecture")) return variant;
    names.push_back(variant.name);
  }
  config.refuse("architecture", "is none of the timm models that netc runs: " + join(names, ", "));
}

Shape timm_image(const Config& config) {
  timm_variant(config);  // An unknown model is refused before its input is.
  Shape shape = config.sizes("pretrained_cfg/input_size", {3, 224, 224});
  if (shape.size() != 3) config.refuse("pretrained_cfg/input_size", "is not channels, height and width");
  return shape;
}

Value lower_timm(const Build& build, Value x) {
  Builder& b = build.b;
  const Config& config = build.config;
  if (config.has("model_args")) config.refuse("model_args");
  config.require("global_pool", "avg");
  const TimmVariant& variant = timm_variant(config);
  x = stem(b, x, 64, {"conv1", "bn1"}, "relu");
  for (int index = 0; index < 4; ++index) {
    x = stage(b, formatted("layer{}", index + 1), x, variant.depths[index],
              {.channels = (variant.bottleneck > 0 ? 256 : 64) << index,
               .stride = index == 0 ? 1 : 2,
               .bottleneck = variant.bottleneck << index,
               .layers = {{{"conv1", "bn1"}, {"conv2", "bn2"}, {"conv3", "bn3"}}},
               .shortcut = {"downsample.0", "downsample.1"}});
  }
  const Index classes = config.size("num_classes", config.size("pretrained_cfg/num_classes", 1000));
  if (build.output == Output::Logits) return ops::linear(b, "fc", as_vector(b, mean_pixel(b, x)), classes);
  ops::declare_affine(b, "fc", {classes, x.extent(1)}, {});  // timm's module always has it.
  return build.output == Output::Pooled ? as_vector(b, mean_pixel(b, x)) : x;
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
  x = stem(build.b, x, config.size("embedding_size", 64),
           {"embedder.embedder.convolution", "embedder.embedder.normalization"}, activation);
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
  x = mean_pixel(build.b, x);
  if (build.output == Output::Pooled) return x;
  return ops::linear(build.b, "classifier.1", as_vector(build.b, x), build.config.classes());
}

}  // namespace

Family timm_resnet() { return {"timm", "", timm_image, lower_timm}; }

Family resnet() { return {"resnet", "resnet", resnet_image, lower_resnet}; }

}  // namespace netc::pretrained
