// ViT and BERT.

#include "ops/layers/tokens.h"
#include "pretrained/families.h"
#include "pretrained/transformer_parts.h"

namespace netc::pretrained {
namespace {

ops::TransformerBlock encoder_block(const Config& config, Index width) {
  const Index heads = config.size("num_attention_heads", 12);
  return {
      .attention = {heads, heads, head_width(config, "num_attention_heads", heads, width)},
      .feed_forward = {config.size("intermediate_size", 3072), config.activation("hidden_act", "gelu")},
      .norm_style = {config.positive("layer_norm_eps", 1e-12)},
      .attention_name = "attention",
  };
}

/// Unless `wanted`, it declares the pooler's weights, which the maker counts, and returns `x`.
Value pooler(Builder& b, Value x, Index width, bool wanted) {
  if (wanted) return b.map(Function::Tanh, ops::linear(b, "pooler.dense", ops::token_at(b, x, 0), width));
  ops::declare_affine(b, "pooler.dense", {width, x.extent(2)}, {});
  return x;
}

Shape vit_image(const Config& config) {
  const Shape size = config.height_and_width("image_size", 224);
  return {config.size("num_channels", 3), size[0], size[1]};
}

Value vit_body(const Build& build, Value x) {
  Builder& b = build.b;
  const Config& config = build.config;
  const auto scope = b.scope(build.body);
  const Index width = config.size("hidden_size", 768);
  const Shape patch = config.height_and_width("patch_size", 16);
  if (patch[0] > x.extent(2) || patch[1] > x.extent(3)) config.refuse("patch_size", "is larger than the image");
  ops::TransformerBlock block = encoder_block(config, width);
  block.attention.head_width = config.size("head_dim", block.attention.head_width);
  block.attention.causal = is_causal(config, /*by_design=*/false);
  block.attention.qkv_style.bias = config.flag("qkv_bias", true);
  block.feed_forward_name = "mlp";
  block.feed_forward.up = "fc1";
  block.feed_forward.down = "fc2";
  block.norm_names = {"layernorm_before", "layernorm_after"};
  x = ops::prepend_token(
      b, "embeddings.cls_token",
      ops::embed_patches(b, "embeddings.patch_embeddings.projection", x, width, {patch[0], patch[1]}));
  x = x + b.parameter("embeddings.position_embeddings", {1, x.extent(1), width}, ops::small_normal());
  return ops::layer_norm(b, "layernorm", stack(build, "layers", x, 12, block), block.norm_style);
}

Value lower_vit(const Build& build, Value x) {
  const Config& config = build.config;
  x = vit_body(build, x);
  if (build.output == Output::Logits) {
    x = ops::token_at(build.b, x, 0);
    return config.classes() == 0 ? x : classify(build, "classifier", x);
  }
  const bool has_no_pooler = config.saved_class().starts_with("ViTFor");
  if (build.output == Output::Features && has_no_pooler) return x;
  if (build.output == Output::Pooled) config.require("pooler_act", "tanh");
  return pooler(build.b, x, config.size("pooler_output_size", x.extent(2)), build.output == Output::Pooled);
}

Value masked_word_head(const Build& build, Value x, Value table, const ops::TransformerBlock& block) {
  Builder& b = build.b;
  const auto scope = b.scope("cls.predictions");
  x = ops::activate(block.feed_forward.activation, ops::linear(b, "transform.dense", x, x.extent(2)));
  x = ops::layer_norm(b, "transform.LayerNorm", x, block.norm_style);
  x = vocabulary_head(build, "decoder.weight", x, table, /*usually_tied=*/true);
  const Value shared = b.parameter("bias", {table.extent(0)}, Initializer::zeros());
  const Value bias = b.parameter("decoder.bias", {table.extent(0)}, Initializer::zeros());
  if (build.config.flag("tie_word_embeddings", true)) b.tie(b.weight_index(bias), b.weight_index(shared));
  return x + bias;
}

ops::TransformerBlock bert_block(const Config& config, Index width) {
  ops::TransformerBlock block = encoder_block(config, width);
  block.post_norm = true;
  block.attention.causal = is_causal(config, config.flag("is_decoder", false));
  block.attention.q = "self.query";
  block.attention.k = "self.key";
  block.attention.v = "self.value";
  block.attention.out = "output.dense";
  block.feed_forward_name = "";
  block.feed_forward.up = "intermediate.dense";
  block.feed_forward.down = "output.dense";
  block.norm_names = {"attention.output.LayerNorm", "output.LayerNorm"};
  return block;
}

/// Every token is of the first type.
Value bert_embeddings(const Build& build, Value ids, Value table, const ops::NormStyle& norm) {
  Builder& b = build.b;
  const auto scope = b.scope("embeddings");
  const Value x = add_positions(build, "position_embeddings", b.gather(table, ids, 0), "max_position_embeddings", 512);
  const Value types = b.parameter("token_type_embeddings.weight",
                                  {build.config.size("type_vocab_size", 2), table.extent(1)}, ops::small_normal());
  return ops::layer_norm(b, "LayerNorm", x + b.slice(types, 0, 0, 1), norm);
}

Value lower_bert(const Build& build, Value x) {
  Builder& b = build.b;
  const Config& config = build.config;
  config.require("position_embedding_type", "absolute");
  if (config.flag("add_cross_attention", false)) config.refuse("add_cross_attention");
  const Index width = config.size("hidden_size", 768);
  const ops::TransformerBlock block = bert_block(config, width);
  const Task task = build.output == Output::Logits ? task_of(config) : Task::Vocabulary;
  Value table;
  {
    const auto scope = b.scope(build.body);
    table = token_table(build, "embeddings.word_embeddings.weight", 30522, width);
    x = stack(build, "encoder.layer", bert_embeddings(build, x, table, block.norm_style), 12, block);
    if (build.output != Output::Logits) return pooler(b, x, width, build.output == Output::Pooled);
    if (task == Task::Sequence) x = pooler(b, x, width, /*wanted=*/true);
  }
  return task == Task::Vocabulary ? masked_word_head(build, x, table, block) : classify(build, "classifier", x);
}

}  // namespace

Family vit() {
  return {"vit",
          "vit",
          vit_image,
          lower_vit,
          {{"encoder.layer.", "layers."},
           {".attention.query.", ".q_proj."},
           {".attention.key.", ".k_proj."},
           {".attention.value.", ".v_proj."},
           {".attention.output.dense.", ".attention.o_proj."},
           {".intermediate.dense.", ".mlp.fc1."},
           {".output.dense.", ".mlp.fc2."}}};
}

Family bert() {
  return {"bert",
          "bert",
          nullptr,
          lower_bert,
          {{"LayerNorm.gamma", "LayerNorm.weight"}, {"LayerNorm.beta", "LayerNorm.bias"}}};
}

}  // namespace netc::pretrained
