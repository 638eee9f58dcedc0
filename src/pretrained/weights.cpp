#include "pretrained/weights.h"

#include <algorithm>
#include <optional>

#include "io/weights/binding.h"
#include "pretrained/checkpoint.h"
#include "pretrained/families.h"
#include "pretrained/published_keys.h"

namespace netc {
namespace {

bool is_pretrained(const Node& node) { return node.op->name == "pretrained"; }

/// For any node, if none is named.
bool has_tensors_for(const WeightsFile& file, const Program& program, std::optional<int> node = {}) {
  const KeyIndex keys(file);
  return std::ranges::any_of(program.weights, [&](const WeightDecl& weight) {
    return weight.node == node.value_or(weight.node) &&
           !keys.find(program.nodes[weight.node], weight.node, weight.path).empty();
  });
}

/// HNDL saves a random pooler with the features of a ViT that has none.
void drop_stray_pooler(WeightsFile& file, const Program& program, int node) {
  const auto is_pooler = [&](const WeightDecl& weight) {
    return weight.node == node && weight.path.starts_with("model.pooler.");
  };
  if (std::ranges::any_of(program.weights, is_pooler)) return;
  const KeyIndex keys(file);
  std::vector<std::string> stray;
  for (const char* path : {"model.pooler.dense.weight", "model.pooler.dense.bias"}) {
    for (const StoredTensor* tensor : keys.find(program.nodes[node], node, path)) stray.push_back(tensor->key);
  }
  std::erase_if(file.tensors, [&](const StoredTensor& tensor) { return std::ranges::count(stray, tensor.key) > 0; });
}

}  // namespace

WeightSources::WeightSources(const Graph& graph, const WeightsFile* given)
    : graph_(&graph), given_(given), by_node_(graph.nodes.size()) {
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (!is_pretrained(graph.nodes[node])) continue;
    if (given_ == nullptr || !has_tensors_for(*given_, graph.program, node)) bind_checkpoint(node);
  }
}

void WeightSources::bind_checkpoint(int node) {
  const Program& program = graph_->program;
  const pretrained::Checkpoint checkpoint(graph_->nodes[node].args());
  const pretrained::Family family = pretrained::family_of(checkpoint.config());
  // Published keys name no node, so they can be meant only for a network's one checkpoint.
  const bool given_may_be_published = given_ != nullptr && std::ranges::count_if(graph_->nodes, is_pretrained) == 1 &&
                                      !has_tensors_for(*given_, program);
  WeightsFile file = given_may_be_published ? with_node_keys(*given_, program, node, family) : WeightsFile{};
  if (has_tensors_for(file, program, node)) {
    given_ = nullptr;
  } else {
    file = with_node_keys(open_weights(checkpoint.weights_path()), program, node, family);
  }
  checkpoints_.push_back(file);
  account_for_heads(file, program, node, family);
  std::vector<bool> elsewhere(by_node_.size(), true);
  elsewhere[node] = false;
  by_node_[node] = bind_weights(file, program, elsewhere);
}

WeightLoader WeightSources::bind_given() const {
  const Program& program = graph_->program;
  if (std::ranges::none_of(graph_->nodes, is_pretrained)) return bind_weights(*given_, program);
  WeightsFile file = *given_;
  std::vector<bool> elsewhere(by_node_.size());
  for (int node = 0; node < std::ssize(by_node_); ++node) {
    elsewhere[node] = static_cast<bool>(by_node_[node]);
    if (is_pretrained(graph_->nodes[node])) drop_stray_pooler(file, program, node);
  }
  return bind_weights(file, program, elsewhere);
}

WeightLoader WeightSources::loader(const std::function<WeightLoader()>& otherwise) const {
  const Program& program = graph_->program;
  WeightLoader given = given_ != nullptr ? bind_given() : nullptr;
  if (given && checkpoints_.empty()) return given;
  const auto is_fresh = [by_node = by_node_, given](const WeightDecl& weight) {
    return weight.alias_of < 0 && (by_node[weight.node] ? weight.has_init : !given);
  };
  const WeightLoader fresh = std::ranges::any_of(program.weights, is_fresh) ? otherwise() : nullptr;
  return [&program, by_node = by_node_, given, fresh, is_fresh](int index) {
    index = program.stored_weight(index);
    if (is_fresh(program.weights[index])) return fresh(index);
    const WeightLoader& checkpoint = by_node[program.weights[index].node];
    return checkpoint ? checkpoint(index) : given(index);
  };
}

void WeightSources::check_unchanged() const {
  for (const WeightsFile& file : checkpoints_) netc::check_unchanged(file);
}

}  // namespace netc
