#include "pretrained/families.h"

#include "base/diagnostic.h"

namespace netc::pretrained {

Family family_of(const Config& config) {
  for (const std::string_view field : {"quantization_config", "pruned_heads"}) {
    if (config.has(field)) config.refuse(field);
  }
  if (config.flag("add_cross_attention", false)) config.refuse("add_cross_attention");
  if (!config.flag("is_causal", true)) config.refuse("is_causal");
  if (!config.has("model_type")) {
    if (config.has("architecture")) return timm_resnet();
    fail(Code::Pretrained, "{} has neither transformers' `model_type` nor timm's `architecture`", config.path());
  }
  std::vector<std::string_view> names;
  for (const Family& family : {resnet(), vit(), bert(), gpt2(), llama()}) {
    if (family.name == config.text("model_type")) return family;
    names.push_back(family.name);
  }
  config.refuse("model_type", "is none of the families that netc runs: " + join(names, ", "));
}

}  // namespace netc::pretrained
