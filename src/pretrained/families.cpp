#include "pretrained/families.h"

#include "base/diagnostic.h"

namespace netc::pretrained {
namespace {

/// What transformers reads whatever the family.
void refuse_shared_settings(const Config& config) {
  config.refuse_any({"quantization_config", "pruned_heads", "per_layer_config", "configuration_files"});
  for (const std::string& field : config.fields_in("auto_map")) {
    if (field.starts_with("auto_map/AutoModel")) config.refuse(field, "names the model's own Python code");
  }
}

}  // namespace

bool is_timm(const Config& config) { return !config.has("model_type") && config.has("architecture"); }

Family family_of(const Config& config) {
  if (is_timm(config)) return timm_resnet();
  if (!config.has("model_type")) {
    fail(Code::Pretrained, "{} has neither transformers' `model_type` nor timm's `architecture`", config.path());
  }
  std::vector<std::string_view> names;
  for (const Family& family : {resnet(), vit(), bert(), gpt2(), llama()}) {
    if (family.name == config.text("model_type")) {
      refuse_shared_settings(config);
      return family;
    }
    names.push_back(family.name);
  }
  config.refuse("model_type", "is none of the families that netc runs: " + join(names, ", "));
}

}  // namespace netc::pretrained
