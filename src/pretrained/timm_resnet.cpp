// timm's ResNet. Its config has only the architecture's name, and in `model_args` the constructor's arguments that
// differ from that architecture's.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "ops/layers/blocks.h"
#include "pretrained/families.h"

namespace netc::pretrained {
namespace {

constexpr std::size_t kStages = 4;

struct Architecture {
  std::string_view name;
  std::array<Index, kStages> depths;
  bool bottleneck;
  Index base_width = 64;
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {"resnet18", {2, 2, 2, 2}, false},
    {"resnet34", {3, 4, 6, 3}, false},
    {"resnet26", {2, 2, 2, 2}, true},
    {"resnet50", {3, 4, 6, 3}, true},
    {"resnet101", {3, 4, 23, 3}, true},
    {"resnet152", {3, 8, 36, 3}, true},
    {"resnet200", {3, 24, 36, 3}, true},
    {"wide_resnet50_2", {3, 4, 6, 3}, true, 128},
    {"wide_resnet101_2", {3, 4, 23, 3}, true, 128},
});

constexpr std::string_view kImplementedArgs =
    "in_chans num_classes global_pool output_stride act_layer norm_layer layers channels cardinality base_width "
    "stem_type stem_width replace_stem_pool block_reduce_first down_kernel_size avg_down features_only";
constexpr std::string_view kTrainingArgs = "drop_rate drop_path_rate drop_block_rate zero_init_last";
/// timm drops these when it finds them in a config.
constexpr std::string_view kFactoryArgs =
    "model_name pretrained pretrained_cfg pretrained_cfg_overlay checkpoint_path cache_dir scriptable exportable "
    "no_jit "
    "model_cls variant model_cfg feature_cfg pretrained_strict pretrained_filter_fn kwargs_filter "
    "pretrained_model_args pruned";

/// A tag after a dot, as in resnet18.a1_in1k, tells only how the weights were trained.
const Architecture& architecture_of(const Config& config) {
  const std::string name = config.text("architecture");
  const auto* found = std::ranges::find(kArchitectures, name.substr(0, name.find('.')), &Architecture::name);
  if (found != kArchitectures.end()) return *found;
  config.refuse("architecture", "is none of the timm models that netc runs: " +
                                    join(words_in(kArchitectures, &Architecture::name), ", "));
}

/// Older versions wrote the fields of `pretrained_cfg` at the top level.
std::string cfg_field(const Config& config, std::string_view name) {
  return formatted("{}{}", config.has("pretrained_cfg") ? "pretrained_cfg/" : "", name);
}

void refuse_other_settings(const Config& config) {
  for (const std::string& field : config.fields_in("model_args")) {
    const std::string name = field.substr(field.find('/') + 1);
    if (is_one_of(name, kImplementedArgs) || is_one_of(name, kTrainingArgs) || is_one_of(name, kFactoryArgs)) continue;
    config.refuse_any({field});
  }
  if (config.flag("model_args/features_only", false)) config.refuse("model_args/features_only");
  if (!is_one_of(config.text("model_args/norm_layer", "batchnorm"), "batchnorm batchnorm2d")) {
    config.refuse("model_args/norm_layer");
  }
  if (const std::string field = cfg_field(config, "label_offset"); config.integer(field, 0) > 0) config.refuse(field);
}

struct Conv {
  Index channels;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index groups = 1;
};

Value convolution(Builder& b, std::string_view name, Value x, const Conv& conv) {
  const Index padding = conv.dilation * (conv.kernel / 2);
  return ops::convolution(
      b, name, x, {{conv.stride, conv.stride}, {padding, padding}, {conv.dilation, conv.dilation}, conv.groups},
      {conv.kernel, conv.kernel},
      {x.extent(0), conv.channels, ceil_div(x.extent(2), conv.stride), ceil_div(x.extent(3), conv.stride)},
      {.bias = false});
}

Value normalized(Builder& b, const ops::ResidualBlock::Names& names, Value x, const Conv& conv) {
  return ops::batch_norm(b, names.norm, convolution(b, names.conv, x, conv), {});
}

Value activated(const Build& build, const ops::ResidualBlock::Names& names, Value x, const Conv& conv) {
  return ops::activate(build.config.activation("model_args/act_layer", "relu"), normalized(build.b, names, x, conv));
}

Value stem(const Build& build, Value x) {
  const Config& config = build.config;
  const std::string type = config.text("model_args/stem_type");
  if (type.find("deep") == std::string::npos) {
    x = activated(build, {"conv1", "bn1"}, x, {64, 7, 2});
  } else {
    const Index width = config.size("model_args/stem_width", 64);
    const Index first = type.find("tiered") == std::string::npos ? width : 3 * (width / 4);
    if (first == 0) config.refuse("model_args/stem_width", "leaves no channels");
    x = activated(build, {"conv1.0", "conv1.1"}, x, {first, 3, 2});
    x = activated(build, {"conv1.3", "conv1.4"}, x, {width, 3});
    x = activated(build, {"conv1.6", "bn1"}, x, {2 * width, 3});
  }
  if (!config.flag("model_args/replace_stem_pool", false)) return resnet_stem_pool(build.b, x);
  return activated(build, {"maxpool.0", "maxpool.1"}, x, {x.extent(1), 3, 2});
}

/// A 2x2 average that gives one result for each `stride` pixels. A window that hangs over a far edge counts only what
/// is inside, which is the same as reading the edge twice.
Value average_down(Builder& b, Value x, Index stride) {
  const prim::Pair size{ceil_div(x.extent(2), stride), ceil_div(x.extent(3), stride)};
  for (const int axis : {2, 3}) {
    if (stride == 1 || x.extent(axis) % 2 == 1 || b.is_for_any_size()) {
      x = b.concat({x, b.slice(x, axis, x.extent(axis) - 1, 1)}, axis);
    }
  }
  return b.pool({prim::Pool::Average, {2, 2}, {stride, stride}}, x, size);
}

struct Block {
  Index planes;  ///< The channels of a basic block, and a quarter of a bottleneck's.
  Index stride = 1;
  Index dilation = 1;
  Index first_dilation = 1;  ///< Of its first 3x3 convolution. A stage's first block keeps the last stage's.
};

Value shortcut(const Build& build, Value x, Index channels, const Block& block) {
  Builder& b = build.b;
  if (block.stride == 1 && x.extent(1) == channels) return x;
  const bool only_widens = block.stride == 1 && block.dilation == 1;
  if (build.config.flag("model_args/avg_down", false)) {
    return normalized(b, {"downsample.1", "downsample.2"}, only_widens ? x : average_down(b, x, block.stride),
                      {channels});
  }
  const Index kernel = only_widens ? 1 : build.config.size("model_args/down_kernel_size", 1);
  if (kernel % 2 == 0) build.config.refuse("model_args/down_kernel_size");
  return normalized(b, {"downsample.0", "downsample.1"}, x,
                    {channels, kernel, block.stride, kernel > 1 ? block.first_dilation : 1});
}

Value residual_block(const Build& build, const Architecture& architecture, Value x, const Block& block) {
  const Config& config = build.config;
  const Index groups = config.size("model_args/cardinality", 1);
  const Index base_width = config.size("model_args/base_width", architecture.base_width);
  const Index width = checked_multiply(block.planes * base_width / 64, groups);
  const Index first_width = width / config.size("model_args/block_reduce_first", 1);
  if (first_width == 0 || first_width % groups != 0 || (!architecture.bottleneck && width != block.planes)) {
    config.refuse("model_args", "gives blocks that timm cannot build");
  }
  // The shortcut comes first, so that it is ready to be added as the last convolution finishes.
  const Value skipped = shortcut(build, x, block.planes * (architecture.bottleneck ? 4 : 1), block);
  if (architecture.bottleneck) {
    x = activated(build, {"conv1", "bn1"}, x, {first_width});
    x = activated(build, {"conv2", "bn2"}, x, {width, 3, block.stride, block.first_dilation, groups});
    x = normalized(build.b, {"conv3", "bn3"}, x, {skipped.extent(1)});
  } else {
    x = activated(build, {"conv1", "bn1"}, x, {first_width, 3, block.stride, block.first_dilation});
    x = normalized(build.b, {"conv2", "bn2"}, x, {width, 3, 1, block.dilation});
  }
  return ops::activate(config.activation("model_args/act_layer", "relu"), x + skipped);
}

/// Each after the first halves the image until it has shrunk by `output_stride`. The rest double their dilation.
Value stages(const Build& build, Value x) {
  const Config& config = build.config;
  const Architecture& architecture = architecture_of(config);
  const Shape depths = config.depths("model_args/layers", {architecture.depths.begin(), architecture.depths.end()});
  const Shape planes = config.sizes("model_args/channels", {64, 128, 256, 512});
  if (depths.size() != kStages) config.refuse("model_args/layers", "is not four stages");
  if (planes.size() != kStages) config.refuse("model_args/channels", "is not four stages");
  const Index output_stride = config.size("model_args/output_stride", 32);
  if (output_stride != 8 && output_stride != 16 && output_stride != 32) config.refuse("model_args/output_stride");
  Block block{};
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    const Index full_stride = Index{4} << stage;
    block.planes = planes[stage];
    block.stride = stage > 0 && full_stride <= output_stride ? 2 : 1;
    block.dilation = std::max<Index>(1, full_stride / output_stride);
    for (Index index = 0; index < depths[stage]; ++index) {
      const auto scope = build.b.scope(formatted("layer{}.{}", stage + 1, index));
      x = residual_block(build, architecture, x, block);
      block.stride = 1;
      block.first_dilation = block.dilation;
    }
  }
  return x;
}

/// "avg", "max", "avgmax", "catavgmax", or "" for none. A "fast" pool gives the same values as the plain one.
std::string pool_type(const Config& config) {
  if (!config.has("model_args/global_pool") && !is_one_of(config.text("global_pool", "avg"), "avg fast fastavg")) {
    config.refuse("global_pool", "timm ignores unless it is in `model_args`, so it is unclear which pool is meant");
  }
  std::string type = config.text("model_args/global_pool", "avg");
  if (type.starts_with("fast")) type = type == "fast" ? "avg" : type.substr(type[4] == '_' ? 5 : 4);
  if (!type.empty() && !is_one_of(type, "avg max avgmax catavgmax")) config.refuse("model_args/global_pool");
  return type;
}

Value global_pool(Builder& b, Value x, std::string_view type) {
  const auto pool = [&](prim::Reduce::Kind kind) { return b.reshape(b.reduce(kind, x, {2, 3}), {x.extent(0), -1}); };
  if (type.empty()) return x;
  if (type == "max") return pool(prim::Reduce::Max);
  const Value mean = pool(prim::Reduce::Mean);
  if (type == "avg") return mean;
  const Value largest = pool(prim::Reduce::Max);
  return type == "avgmax" ? (mean + largest) * 0.5 : b.concat({mean, largest}, 1);
}

Value lower(const Build& build, Value x) {
  Builder& b = build.b;
  const Config& config = build.config;
  refuse_other_settings(config);
  x = stages(build, stem(build, x));
  const std::string pool = pool_type(config);
  const Index pooled_width = x.extent(1) * (pool == "catavgmax" ? 2 : 1);
  if (build.output != Output::Features) x = global_pool(b, x, pool);
  const Index classes =
      config.integer(config.first_of({"model_args/num_classes", "num_classes", "pretrained_cfg/num_classes"}), 1000);
  if (classes <= 0) return x;
  if (build.output != Output::Logits) {
    ops::declare_affine(b, "fc", {classes, pooled_width}, {});  // timm's module has it all the same.
    return x;
  }
  if (pool.empty()) config.refuse("model_args/global_pool", "leaves the classifier no vector to score");
  return ops::linear(b, "fc", x, classes);
}

Shape input_size(const Config& config) {
  const std::string field = cfg_field(config, "input_size");
  Shape shape = config.sizes(field, {3, 224, 224});
  if (shape.size() != 3) config.refuse(field, "is not channels, height and width");
  return shape;
}

Shape image(const Config& config) {
  architecture_of(config);  // An unknown model is refused before its input is.
  return {config.size("model_args/in_chans", input_size(config)[0]), 0, 0};
}

Shape usual_size(const Config& config) {
  const Shape shape = input_size(config);
  return {shape[1], shape[2]};
}

}  // namespace

Family timm_resnet() { return {.name = "timm", .image = image, .lower = lower, .usual_size = usual_size}; }

}  // namespace netc::pretrained
