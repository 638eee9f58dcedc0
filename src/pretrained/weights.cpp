#include "pretrained/weights.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "io/weights/binding.h"
#include "pretrained/checkpoint.h"
#include "pretrained/families.h"

namespace netc {
namespace {

using pretrained::Family;

bool is_pretrained(const Node& node) { return node.op->name == "pretrained"; }

/// A module's key as it would be in the bare model, without the prefix that a head adds.
std::string bare_key(std::string_view key, const Family& family) {
  const std::string prefix = formatted("{}.", family.task_prefix);
  return std::string(key.substr(key.starts_with(prefix) ? prefix.size() : 0));
}

std::string bare_key(const WeightDecl& weight, const Family& family) {
  return bare_key(std::string_view(weight.path).substr(weight.path.find('.') + 1), family);
}

std::string module_of(std::string_view key) { return std::string(key.substr(0, key.find('.'))); }

/// Tables that older versions of transformers saved, though the config determines them.
bool is_derived(std::string_view key) {
  const auto ends = [&](std::string_view end) { return key.ends_with(end); };
  return ends(".position_ids") || ends(".attn.bias") || ends(".attn.masked_bias") || ends(".rotary_emb.inv_freq");
}

/// Which weights the outputs depend on.
std::vector<bool> weights_in_use(const Program& program) {
  std::vector<bool> used(program.weights.size());
  const std::vector<bool> needed = needed_values(program);
  for (std::size_t value = 0; value < needed.size(); ++value) {
    const auto* weight = std::get_if<prim::Weight>(&program.instructions[value].primitive);
    if (weight != nullptr && needed[value]) used[weight->index] = true;
  }
  return used;
}

/// Gives the file's tensors the keys of the node's weights. Other heads' are dropped. One that is left over in a module
/// that the node has keeps its key, so that binding reports it.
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
    const bool left_over =
        modules.contains(module_of(key)) && !is_derived(key) && !key.starts_with("cls.seq_relationship.");
    if (found != keys.end() || left_over) kept.push_back(std::move(tensor));
  }
  file.tensors = std::move(kept);
  return file;
}

/// A head that the file lacks is an error once it is needed: now if the node computes with it, else only when exported.
void account_for_heads(WeightsFile& file, const Program& program, int node, const Family& family) {
  const std::vector<bool> used = weights_in_use(program);
  const KeyIndex keys(file);
  std::vector<StoredTensor> absent;
  for (std::size_t index = 0; index < program.weights.size(); ++index) {
    const WeightDecl& weight = program.weights[index];
    if (weight.node != node || weight.alias_of >= 0 || !weight.path.ends_with("weight")) continue;
    const std::string key = bare_key(weight, family);
    const std::set<std::string> heads{"pooler", "classifier", "cls", "fc", "lm_head"};
    if (!heads.contains(module_of(key)) || !keys.find(program.nodes[node], node, weight.path).empty()) continue;
    const Diagnostic lack{Code::Pretrained,
                          formatted("{} has no `{}`: it was saved without that head", file.path, key)};
    if (used[index]) throw Failure(lack);
    for (const WeightDecl& part : {weight, program.weights[index + 1]}) {  // An unused head is a weight and a bias.
      absent.push_back({.key = canonical_key(program, part), .shape = part.shape, .load = [lack]() -> Tensor {
                          throw Failure(lack);
                        }});
    }
  }
  file.tensors.insert(file.tensors.end(), absent.begin(), absent.end());
}

/// For any node, if `node` is negative.
bool has_tensors_for(const WeightsFile& file, const Program& program, int node) {
  const KeyIndex keys(file);
  return std::ranges::any_of(program.weights, [&](const WeightDecl& weight) {
    return (node < 0 || weight.node == node) &&
           !keys.find(program.nodes[weight.node], weight.node, weight.path).empty();
  });
}

}  // namespace

WeightSources::WeightSources(const Graph& graph, const WeightsFile* given)
    : graph_(&graph), given_(given), by_node_(graph.nodes.size()) {
  const Program& program = graph.program;
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (!is_pretrained(graph.nodes[node]) || (given_ != nullptr && has_tensors_for(*given_, program, node))) continue;
    const pretrained::Checkpoint checkpoint(graph.nodes[node].args());
    const Family family = pretrained::family_of(checkpoint.config());
    WeightsFile file;
    if (given_ != nullptr && std::ranges::count_if(graph.nodes, is_pretrained) == 1 &&
        !has_tensors_for(*given_, program, -1)) {
      file = with_node_keys(*given_, program, node, family);
    }
    if (has_tensors_for(file, program, node)) {
      given_ = nullptr;
    } else {
      file = with_node_keys(open_weights(checkpoint.weights_path()), program, node, family);
    }
    checkpoints_.push_back(file);
    account_for_heads(file, program, node, family);
    std::vector<bool> elsewhere(graph.nodes.size(), true);
    elsewhere[node] = false;
    by_node_[node] = bind_weights(file, program, elsewhere);
  }
}

WeightLoader WeightSources::bind_given() const {
  const Program& program = graph_->program;
  if (std::ranges::none_of(graph_->nodes, is_pretrained)) return bind_weights(*given_, program);
  WeightsFile file = *given_;
  if (std::ranges::none_of(program.weights,
                           [](const auto& weight) { return weight.path.starts_with("model.pooler."); })) {
    // HNDL saves a random pooler with the features of a ViT that has none.
    std::erase_if(file.tensors,
                  [](const auto& tensor) { return tensor.key.find(".model.pooler.") != std::string::npos; });
  }
  std::vector<bool> elsewhere(by_node_.size());
  for (std::size_t node = 0; node < by_node_.size(); ++node) elsewhere[node] = static_cast<bool>(by_node_[node]);
  return bind_weights(file, program, elsewhere);
}

WeightLoader WeightSources::loader(const std::function<WeightLoader()>& otherwise) const {
  const std::vector<WeightDecl>& weights = graph_->program.weights;
  WeightLoader given = given_ != nullptr ? bind_given() : nullptr;
  if (given && checkpoints_.empty()) return given;
  const auto is_fresh = [by_node = by_node_, given](const WeightDecl& weight) {
    return weight.alias_of < 0 && (by_node[weight.node] ? weight.has_init : !given);
  };
  const WeightLoader fresh = std::ranges::any_of(weights, is_fresh) ? otherwise() : nullptr;
  return [&weights, by_node = by_node_, given, fresh, is_fresh](int index) {
    if (weights[index].alias_of >= 0) index = weights[index].alias_of;
    if (is_fresh(weights[index])) return fresh(index);
    const WeightLoader& own = by_node[weights[index].node];
    return own ? own(index) : given(index);
  };
}

void WeightSources::check_unchanged() const {
  for (const WeightsFile& file : checkpoints_) netc::check_unchanged(file);
}

}  // namespace netc
