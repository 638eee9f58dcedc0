#include "pretrained/weights.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "io/origin.h"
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

/// Fine-tuned weights under other keys would be reported as unused, and to ignore them is to run the checkpoint's.
void refuse_misnamed_weights(const WeightsFile& given, const Program& program, const pretrained::PublishedKeys& keys) {
  const KeyIndex index(given);
  std::set<const StoredTensor*> claimed;
  for (const WeightDecl& weight : program.weights) {
    for (const auto* tensor : index.find(program.nodes[weight.node], weight.node, weight.path)) claimed.insert(tensor);
  }
  for (const StoredTensor& tensor : given.tensors) {
    if (claimed.contains(&tensor)) continue;
    pretrained::refuse_if_in_adapter(tensor, given);
    const WeightDecl* weight = keys.behind_prefix(tensor);
    if (weight == nullptr) continue;
    Diagnostic diagnostic{Code::Weights,
                          formatted("`{}` fits no weight, but looks like `{}.{}`", printable(tensor.key),
                                    program.nodes[weight->node], weight->path),
                          given.path};
    throw Failure(
        diagnostic.help("to replace the checkpoint's weights, rename them all in that way; "
                        "a file with no other layer's weights may have the published keys instead"));
  }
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
  const pretrained::PublishedKeys keys(program, node, pretrained::family_of(checkpoint.config()));
  // Published keys name no node, so they can be meant only for a network's one checkpoint.
  const bool given_is_published = given_ != nullptr && std::ranges::count_if(graph_->nodes, is_pretrained) == 1 &&
                                  !has_tensors_for(*given_, program) && keys.are_in(*given_);
  if (given_is_published) {
    keys.refuse_second_copy(*given_);
    checkpoints_.push_back(*std::exchange(given_, nullptr));
  } else {
    if (given_ != nullptr) refuse_misnamed_weights(*given_, program, keys);
    checkpoints_.push_back(checkpoint.open_weights());
  }
  by_node_[node] = keys.bind(checkpoints_.back());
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
