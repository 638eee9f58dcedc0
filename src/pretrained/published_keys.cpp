#include "pretrained/published_keys.h"

#include <set>
#include <unordered_map>

#include "base/diagnostic.h"
#include "io/weights/binding.h"

namespace netc::pretrained {
namespace {

/// A module's key as it would be in the bare model, without the prefix that a head adds.
std::string bare_key(std::string_view key, const Family& family) {
  const std::string prefix = formatted("{}.", family.task_prefix);
  return std::string(key.substr(key.starts_with(prefix) ? prefix.size() : 0));
}

std::string bare_key(const WeightDecl& weight, const Family& family) {
  return bare_key(std::string_view(weight.path).substr(weight.path.find('.') + 1), family);
}

std::string module_of(std::string_view key) { return std::string(key.substr(0, key.find('.'))); }

bool is_in_head(std::string_view key) { return is_one_of(module_of(key), "pooler classifier cls fc lm_head"); }

/// BERT's next-sentence head, and tables that older versions of transformers saved though the config determines them.
bool is_never_read(std::string_view key) {
  return key.starts_with("cls.seq_relationship.") || key.ends_with(".position_ids") || key.ends_with(".attn.bias") ||
         key.ends_with(".attn.masked_bias") || key.ends_with(".rotary_emb.inv_freq");
}

/// Which weights the outputs depend on.
std::vector<bool> weights_in_use(const Program& program) {
  std::vector<bool> used(program.weights.size());
  const std::vector<int> uses = use_counts(program);
  for (std::size_t value = 0; value < uses.size(); ++value) {
    const auto* weight = std::get_if<prim::Weight>(&program.instructions[value].primitive);
    if (weight != nullptr && uses[value] > 0) used[weight->index] = true;
  }
  return used;
}

}  // namespace

WeightsFile with_node_keys(WeightsFile file, const Program& program, int node, const Family& family) {
  std::unordered_map<std::string, std::string> keys;
  std::set<std::string> modules;
  for (const WeightDecl& weight : program.weights) {
    if (weight.node != node) continue;
    keys[bare_key(weight, family)] = canonical_key(program, weight);
    modules.insert(module_of(bare_key(weight, family)));
  }
  std::vector<StoredTensor> kept;
  for (StoredTensor& tensor : file.tensors) {
    std::string key = bare_key(tensor.key, family);
    for (const auto& [stored, live] : family.renames) {
      if (const std::size_t at = key.find(stored); at != std::string::npos) key.replace(at, stored.size(), live);
    }
    const auto found = keys.find(key);
    if (found != keys.end()) tensor.key = found->second;
    if (found != keys.end() || (modules.contains(module_of(key)) && !is_never_read(key))) {
      kept.push_back(std::move(tensor));
    }
  }
  file.tensors = std::move(kept);
  return file;
}

void account_for_heads(WeightsFile& file, const Program& program, int node, const Family& family) {
  const std::vector<bool> used = weights_in_use(program);
  const KeyIndex keys(file);
  std::vector<StoredTensor> absent;
  for (std::size_t index = 0; index < program.weights.size(); ++index) {
    const WeightDecl& weight = program.weights[index];
    if (weight.node != node || weight.alias_of >= 0 || !weight.path.ends_with("weight")) continue;
    const std::string key = bare_key(weight, family);
    if (!is_in_head(key) || !keys.find(program.nodes[node], node, weight.path).empty()) continue;
    const Diagnostic lack{Code::Pretrained,
                          formatted("{} has no `{}`: it was saved without that head", file.path, key)};
    if (used[index]) throw Failure(lack);
    const std::string bias_path = weight.path.substr(0, weight.path.rfind('.')) + ".bias";
    for (const WeightDecl& part : program.weights) {
      if (part.node != node || (part.path != weight.path && part.path != bias_path)) continue;
      const auto refuse = [lack]() -> Tensor { throw Failure(lack); };
      absent.push_back({.key = canonical_key(program, part), .shape = part.shape, .load = refuse});
    }
  }
  file.tensors.insert(file.tensors.end(), absent.begin(), absent.end());
}

}  // namespace netc::pretrained
