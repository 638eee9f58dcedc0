#pragma once

// The architectures that `pretrained` knows. Each declares its weights under the keys of its maker's PyTorch module.

#include <string_view>
#include <utility>
#include <vector>

#include "pretrained/config.h"
#include "program/builder.h"

namespace netc::pretrained {

enum class Output : std::uint8_t { Features, Pooled, Logits };

/// One call being lowered.
struct Build {
  Builder& b;
  const Config& config;
  Output output;
  std::string_view body;  ///< The scope of all but the head: Family::task_prefix for logits, else empty.
};

struct Family {
  std::string_view name;
  /// A model with a head keeps its body under this name.
  std::string_view task_prefix;
  /// {channels, height, width}, with 0 for any extent. Null if the input is token ids.
  Shape (*image)(const Config&);
  Value (*lower)(const Build&, Value x);
  /// In order: text in a published file's keys, and what the module calls it.
  std::vector<std::pair<std::string_view, std::string_view>> renames;
  /// For a model that takes any image: {height, width} where nothing else settles them. It may be null.
  Shape (*usual_size)(const Config&) = nullptr;
};

// In timm_resnet.cpp, resnet.cpp, encoders.cpp and decoders.cpp.
Family timm_resnet();
Family resnet();
Family vit();
Family bert();
Family gpt2();
Family llama();

/// The max pool that halves the image after the stem of either maker's ResNet.
Value resnet_stem_pool(Builder& b, Value x);

/// Whether timm saved it, and not transformers.
bool is_timm(const Config& config);

/// Fails for any other, and for settings that no family implements.
Family family_of(const Config& config);

}  // namespace netc::pretrained
