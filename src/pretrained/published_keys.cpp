#include "pretrained/published_keys.h"

#include <algorithm>
#include <set>

#include "base/diagnostic.h"
#include "io/bytes.h"
#include "io/origin.h"
#include "io/weights/binding.h"

namespace netc::pretrained {
namespace {

std::string module_of(std::string_view key) { return std::string(key.substr(0, key.find('.'))); }

/// The key that a weight has in the maker's module.
std::string_view module_key(const WeightDecl& weight) {
  return std::string_view(weight.path).substr(weight.path.find('.') + 1);
}

/// DataParallel and torch.compile each add a part to the keys of what they wrap, be it the model or one of its layers.
std::string without_wrappers(std::string_view key) {
  std::string dotted = formatted(".{}", key);
  for (const std::string_view wrapper : {".module.", "._orig_mod."}) {
    for (std::size_t at = dotted.find(wrapper); at != std::string::npos; at = dotted.find(wrapper, at)) {
      dotted.erase(at, wrapper.size() - 1);
    }
  }
  return dotted.substr(1);
}

bool is_in_head(std::string_view key) { return is_one_of(module_of(key), "pooler classifier score cls fc lm_head"); }

/// BERT's next-sentence head, the token that hides patches while a ViT trains, and tables that older versions of
/// transformers saved though the config determines them.
bool is_never_read(std::string_view key) {
  return key.starts_with("cls.seq_relationship.") || key == "embeddings.mask_token" || key.ends_with(".position_ids") ||
         key.ends_with(".attn.bias") || key.ends_with(".attn.masked_bias") || key.ends_with(".rotary_emb.inv_freq");
}

/// One tensor for two weights that the config ties. It fails when it is read, if the two differ.
StoredTensor tied(const StoredTensor& owner, const StoredTensor& alias, const std::string& path) {
  StoredTensor both = owner;
  both.load = [owner, alias, path] {
    const DType common = owner.dtype == alias.dtype ? owner.dtype : DType::Float32;
    Tensor values = to_row_major(owner.load(), common);
    if (bytes_of(values) == bytes_of(to_row_major(alias.load(), common))) return values;
    Diagnostic diagnostic{
        Code::Weights,
        formatted("the config ties `{}` to `{}`, but their values differ", printable(alias.key), printable(owner.key)),
        path};
    throw Failure(diagnostic.help("to use both, as transformers 5 does, set `tie_word_embeddings` to false"));
  };
  return both;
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

// PEFT puts all that it saves under `base_model`. An adapter that transformers added sits beside the layer's weights.
void refuse_if_in_adapter(const StoredTensor& tensor, const WeightsFile& file) {
  const std::string key = without_wrappers(tensor.key);
  if (!key.starts_with("base_model.model.") && key.find(".lora_") == std::string::npos) return;
  fail(Code::Pretrained, "{} has `{}`, so it was saved with a PEFT adapter, which netc does not apply: merge it first",
       file.path, printable(tensor.key));
}

PublishedKeys::PublishedKeys(const Program& program, int node, Family family)
    : program_(program), node_(node), family_(std::move(family)) {
  for (const WeightDecl& weight : program.weights) {
    if (weight.node == node) weights_[bare_key(module_key(weight))] = &weight;
  }
}

std::string PublishedKeys::bare_key(std::string_view key) const {
  std::string bare = without_wrappers(key);
  if (module_of(bare) == family_.task_prefix) bare.erase(0, family_.task_prefix.size() + 1);
  for (const auto& [stored, live] : family_.renames) {
    if (const std::size_t at = bare.find(stored); at != std::string::npos) bare.replace(at, stored.size(), live);
  }
  return bare;
}

bool PublishedKeys::are_in(const WeightsFile& file) const {
  return std::ranges::any_of(file.tensors,
                             [&](const StoredTensor& tensor) { return weights_.contains(bare_key(tensor.key)); });
}

const WeightDecl* PublishedKeys::behind_prefix(const StoredTensor& tensor) const {
  for (std::string_view key = tensor.key;; key.remove_prefix(key.find('.') + 1)) {
    const auto found = weights_.find(bare_key(key));
    if (found != weights_.end() && found->second->shape == tensor.shape) return found->second;
    if (key.find('.') == std::string_view::npos) return nullptr;
  }
}

void PublishedKeys::refuse_second_copy(const WeightsFile& file) const {
  const WeightDecl* first = &*std::ranges::find(program_.weights, node_, &WeightDecl::node);
  std::vector<std::string> copies;
  for (const StoredTensor& tensor : file.tensors) {
    if (behind_prefix(tensor) == first) copies.push_back(printable(tensor.key));
  }
  if (copies.size() < 2) return;
  fail(Code::Weights, "{} holds the model more than once, as in `{}` and `{}`: choose one with key rules", file.path,
       copies[0], copies[1]);
}

void PublishedKeys::refuse_other_models(const WeightsFile& file) const {
  const auto find_key = [&](const auto& test) {
    const auto found =
        std::ranges::find_if(file.tensors, [&](const auto& tensor) { return test(bare_key(tensor.key)); });
    return found == file.tensors.end() ? "" : printable(found->key);
  };
  for (const StoredTensor& tensor : file.tensors) refuse_if_in_adapter(tensor, file);
  if (!are_in(file)) {
    for (const StoredTensor& tensor : file.tensors) {
      const WeightDecl* weight = behind_prefix(tensor);
      if (weight == nullptr) continue;
      fail(Code::Weights, "{} has `{}` where the model has `{}`; key rules can rename a file that --weights names",
           file.path, printable(tensor.key), module_key(*weight));
    }
    fail(Code::Weights, "{} has none of the weights that the config describes", file.path);
  }
  // A tied vocabulary head needs no tensor of its own, so nothing else would show that the file is a classifier's.
  const std::string other_head =
      find_key([](std::string_view key) { return is_one_of(module_of(key), "score classifier qa_outputs"); });
  if (weights_.contains("lm_head.weight") && !other_head.empty() &&
      find_key([](std::string_view key) { return key == "lm_head.weight"; }).empty()) {
    fail(Code::Pretrained, "{} has `{}`, a classifier's head, but the config's `architectures` names no classifier",
         file.path, other_head);
  }
}

WeightsFile PublishedKeys::with_ties_joined(WeightsFile file) const {
  const auto stored = [&](const WeightDecl& weight) {
    const std::string key = bare_key(module_key(weight));
    return std::ranges::find_if(file.tensors, [&](const StoredTensor& tensor) {
      return tensor.shape == weight.shape && tensor.foreign_dtype.empty() && bare_key(tensor.key) == key;
    });
  };
  for (const WeightDecl& weight : program_.weights) {
    if (weight.node != node_ || weight.alias_of < 0 || program_.weights[weight.alias_of].node != node_) continue;
    const auto owner = stored(program_.weights[weight.alias_of]);
    const auto alias = stored(weight);
    if (owner == file.tensors.end() || alias == file.tensors.end()) continue;
    *owner = tied(*owner, *alias, file.path);
    file.tensors.erase(alias);
  }
  return file;
}

WeightsFile PublishedKeys::with_node_keys(const WeightsFile& file) const {
  std::set<std::string> modules;
  for (const auto& entry : weights_) modules.insert(module_of(entry.first));
  WeightsFile renamed = file;
  renamed.tensors = absent_heads(file);
  for (StoredTensor tensor : file.tensors) {
    const std::string key = bare_key(tensor.key);
    if (!modules.contains(module_of(key)) || is_never_read(key)) continue;
    if (weights_.contains(key)) tensor.key = canonical_key(program_, *weights_.at(key));
    renamed.tensors.push_back(std::move(tensor));
  }
  return renamed;
}

/// Stand-ins, which fail when they are read.
std::vector<StoredTensor> PublishedKeys::absent_heads(const WeightsFile& file) const {
  std::set<std::string> stored_modules;
  for (const StoredTensor& tensor : file.tensors) {
    if (const std::string key = bare_key(tensor.key); !is_never_read(key)) stored_modules.insert(module_of(key));
  }
  const std::vector<bool> used = weights_in_use(program_);
  std::vector<StoredTensor> absent;
  for (std::size_t index = 0; index < program_.weights.size(); ++index) {
    const WeightDecl& weight = program_.weights[index];
    if (weight.node != node_ || weight.alias_of >= 0) continue;
    const std::string key = bare_key(module_key(weight));
    if (!is_in_head(key) || stored_modules.contains(module_of(key))) continue;
    const bool is_renamed =
        std::ranges::any_of(file.tensors, [&](const StoredTensor& tensor) { return tensor.key.ends_with("." + key); });
    const Diagnostic lack{Code::Pretrained, formatted("{} has no `{}`{}", file.path, key,
                                                      is_renamed ? ", except behind a prefix that the model lacks"
                                                                 : ": it was saved without that head")};
    if (used[index]) throw Failure(lack);
    const auto refuse = [lack]() -> Tensor { throw Failure(lack); };
    absent.push_back({.key = canonical_key(program_, weight), .shape = weight.shape, .load = refuse});
  }
  return absent;
}

WeightLoader PublishedKeys::bind(const WeightsFile& file) const {
  refuse_other_models(file);
  std::vector<bool> elsewhere(program_.nodes.size(), true);
  elsewhere[node_] = false;
  return bind_weights(with_node_keys(with_ties_joined(file)), program_, elsewhere);
}

}  // namespace netc::pretrained
