#include "pretrained/transformer_parts.h"

#include "base/diagnostic.h"
#include "ops/layers/tokens.h"

namespace netc::pretrained {

Task task_of(const Config& config) {
  const std::string name = config.saved_class();
  // Wrappers prefix the class's name, as in FSDPLlamaForCausalLM.
  if (name.ends_with("ForSequenceClassification")) return Task::Sequence;
  if (name.ends_with("ForTokenClassification")) return Task::Token;
  for (const std::string_view ending : {"ForCausalLM", "ForMaskedLM", "ForPreTraining", "LMHeadModel",
                                        "DoubleHeadsModel", "BertModel", "GPT2Model", "LlamaModel"}) {
    if (name.ends_with(ending)) return Task::Vocabulary;
  }
  if (!name.empty()) config.refuse("architectures/0", "has a head that netc does not implement");
  return Task::Vocabulary;
}

Value classify(const Build& build, std::string_view name, Value x, bool bias) {
  const Index classes = build.config.classes();
  if (classes == 0) build.config.refuse(build.config.first_of({"num_labels", "id2label"}), "leaves no class to score");
  return ops::linear(build.b, name, x, classes, {bias});
}

bool is_causal(const Config& config, bool by_design) {
  const bool causal = config.flag("is_causal", by_design);
  if (causal && !by_design) {
    config.refuse("is_causal",
                  "transformers obeys in an encoder only with some attention kernels, and without padding");
  }
  return causal;
}

Index head_width(const Config& config, std::string_view heads_field, Index heads, Index width) {
  if (width % heads != 0) config.refuse(heads_field, formatted("does not divide the width, {}", width));
  return width / heads;
}

Value stack(const Build& build, std::string_view name, Value x, Index usual_depth, const ops::TransformerBlock& block) {
  const Index depth = build.config.depth("num_hidden_layers", usual_depth);
  for (Index index = 0; index < depth; ++index) {
    x = ops::transformer_block(build.b, formatted("{}.{}", name, index), x, block);
  }
  return x;
}

Value token_table(const Build& build, std::string_view path, Index usual_vocabulary, Index width) {
  return build.b.parameter(path, {build.config.size("vocab_size", usual_vocabulary), width}, ops::small_normal());
}

Value add_positions(const Build& build, std::string_view name, Value x, std::string_view field, Index usual_rows) {
  const Index rows = build.config.size(field, usual_rows);
  if (x.extent(1) > rows) {
    fail(Code::Constraint, "the sequence has {} tokens, but the model has {} positions", x.extent(1), rows);
  }
  return ops::add_positions(build.b, name, x, rows);
}

Value vocabulary_head(const Build& build, std::string_view path, Value x, Value table, bool usually_tied) {
  Builder& b = build.b;
  const Value weight = b.parameter(path, table.shape(), ops::small_normal());
  if (build.config.flag("tie_word_embeddings", usually_tied)) b.tie(b.weight_index(weight), b.weight_index(table));
  return b.matmul(x, b.transpose(weight));
}

}  // namespace netc::pretrained
