#include "ops/blocks.h"
#include "pretrained/families.h"

namespace netc::pretrained {
namespace {

Index head_width(const Config& config, std::string_view heads_field, Index heads, Index width) {
  if (width % heads != 0) config.refuse(heads_field, formatted("does not divide the width, {}", width));
  return width / heads;
}

Value stack(const Build& build, std::string_view name, Value x, Index usual_depth, const ops::TransformerBlock& block) {
  const Index depth =
      checked_depth(build.config, "num_hidden_layers", build.config.size("num_hidden_layers", usual_depth));
  for (Index index = 0; index < depth; ++index) {
    x = ops::transformer_block(build.b, formatted("{}.{}", name, index), x, block);
  }
  return x;
}

Value token_table(const Build& build, std::string_view path, Index usual_vocabulary, Index width) {
  return build.b.parameter(path, {build.config.size("vocab_size", usual_vocabulary), width}, Initializer::normal(0.02));
}

Value add_positions(const Build& build, std::string_view name, Value x, std::string_view field, Index usual_rows) {
  const Index rows = build.config.size(field, usual_rows);
  if (x.extent(1) > rows) {
    fail(Code::Constraint, "the sequence has {} tokens, but the model has {} positions", x.extent(1), rows);
  }
  return ops::add_positions(build.b, name, x, rows);
}

/// Scores each token of the vocabulary, with `table` itself if the config ties them.
Value vocabulary_head(const Build& build, std::string_view path, Value x, Value table, bool usually_tied) {
  Builder& b = build.b;
  const Value weight = b.parameter(path, table.shape(), Initializer::normal(0.02));
  if (!build.config.flag("tie_word_embeddings", usually_tied)) return b.matmul(x, b.transpose(weight));
  b.tie(b.weight_index(weight), b.weight_index(table));
  return b.matmul(x, b.transpose(table));
}

void refuse_pooling(const Build& build) {
  if (build.output != Output::Pooled) return;
  fail(Code::Pretrained, R"(a language model has no output="pooled": follow its features with pool_tokens("last"))");
}

// ViT and BERT.

ops::TransformerBlock encoder_block(const Config& config, Index width) {
  const Index heads = config.size("num_attention_heads", 12);
  return {
      .attention = {heads, heads, head_width(config, "num_attention_heads", heads, width)},
      .feed_forward = {config.size("intermediate_size", 3072), activation_in(config, "hidden_act", "gelu")},
      .norm_style = {config.positive("layer_norm_eps", 1e-12)},
      .attention_name = "attention",
  };
}

Value first_token(Builder& b, Value x) { return ops::squeeze(b.slice(x, 1, 0, 1), 1); }

/// Unless `wanted`, it declares the pooler's weights, which the maker counts, and returns `x`.
Value pool(Builder& b, Value x, Index width, bool wanted) {
  if (wanted) return b.map(Function::Tanh, ops::linear(b, "pooler.dense", first_token(b, x), width));
  ops::declare_affine(b, "pooler.dense", {width, x.extent(2)}, {});
  return x;
}

Shape vit_image(const Config& config) {
  const Shape size = config.sizes("image_size", {224, 224});
  if (size.size() != 2) config.refuse("image_size", "is not a height and a width");
  return {config.size("num_channels", 3), size[0], size[1]};
}

Value vit_body(const Build& build, Value x) {
  Builder& b = build.b;
  const Config& config = build.config;
  const auto scope = b.scope(build.body);
  const Index width = config.size("hidden_size", 768);
  const Index patch = config.size("patch_size", 16);
  if (patch > x.extent(2) || patch > x.extent(3)) config.refuse("patch_size", "is larger than the image");
  ops::TransformerBlock block = encoder_block(config, width);
  block.attention.head_width = config.size("head_dim", block.attention.head_width);
  block.attention.qkv_style.bias = config.flag("qkv_bias", true);
  block.feed_forward_name = "mlp";
  block.feed_forward.up = "fc1";
  block.feed_forward.down = "fc2";
  block.norm_names = {"layernorm_before", "layernorm_after"};
  x = ops::prepend_token(b, "embeddings.cls_token",
                         ops::embed_patches(b, "embeddings.patch_embeddings.projection", x, width, patch));
  x = x + b.parameter("embeddings.position_embeddings", {1, x.extent(1), width}, Initializer::normal(0.02));
  return ops::layer_norm(b, "layernorm", stack(build, "layers", x, 12, block), block.norm_style);
}

Value lower_vit(const Build& build, Value x) {
  const Config& config = build.config;
  x = vit_body(build, x);
  if (build.output == Output::Logits) {
    return ops::linear(build.b, "classifier", first_token(build.b, x), config.classes());
  }
  const bool has_no_pooler = config.text("architectures/0").starts_with("ViTFor");
  if (build.output == Output::Features && has_no_pooler) return x;
  if (config.text("pooler_act", "tanh") != "tanh") config.refuse("pooler_act");
  return pool(build.b, x, config.size("pooler_output_size", x.extent(2)), build.output == Output::Pooled);
}

Value masked_word_head(const Build& build, Value x, Value table, const ops::TransformerBlock& block) {
  Builder& b = build.b;
  const auto scope = b.scope("cls.predictions");
  x = ops::activate(block.feed_forward.activation, ops::linear(b, "transform.dense", x, x.extent(2)));
  x = vocabulary_head(build, "decoder.weight", ops::layer_norm(b, "transform.LayerNorm", x, block.norm_style), table,
                      true);
  const Value shared = b.parameter("bias", {table.extent(0)}, ops::zeros());
  const Value bias = b.parameter("decoder.bias", {table.extent(0)}, ops::zeros());
  if (build.config.flag("tie_word_embeddings", true)) b.tie(b.weight_index(bias), b.weight_index(shared));
  return x + bias;
}

Value lower_bert(const Build& build, Value x) {
  Builder& b = build.b;
  const Config& config = build.config;
  if (config.text("position_embedding_type", "absolute") != "absolute") config.refuse("position_embedding_type");
  const Index width = config.size("hidden_size", 768);
  ops::TransformerBlock block = encoder_block(config, width);
  block.post_norm = true;
  block.attention.causal = config.flag("is_decoder", false);
  block.attention.q = "self.query";
  block.attention.k = "self.key";
  block.attention.v = "self.value";
  block.attention.out = "output.dense";
  block.feed_forward_name = "";
  block.feed_forward.up = "intermediate.dense";
  block.feed_forward.down = "output.dense";
  block.norm_names = {"attention.output.LayerNorm", "output.LayerNorm"};
  const std::string task = config.text("architectures/0");
  const bool classifies_text = task == "BertForSequenceClassification";
  Value table;
  {
    const auto scope = b.scope(build.body);
    table = token_table(build, "embeddings.word_embeddings.weight", 30522, width);
    x = add_positions(build, "embeddings.position_embeddings", b.gather(table, x, 0), "max_position_embeddings", 512);
    const Value types = b.parameter("embeddings.token_type_embeddings.weight",
                                    {config.size("type_vocab_size", 2), width}, Initializer::normal(0.02));
    x = ops::layer_norm(b, "embeddings.LayerNorm", x + b.slice(types, 0, 0, 1), block.norm_style);
    x = stack(build, "encoder.layer", x, 12, block);
    if (build.output != Output::Logits) return pool(b, x, width, build.output == Output::Pooled);
    if (classifies_text) x = pool(b, x, width, true);
  }
  if (classifies_text || task == "BertForTokenClassification") return ops::linear(b, "classifier", x, config.classes());
  return masked_word_head(build, x, table, block);
}

// GPT-2, whose matrices are [in, out], and whose queries, keys and values share one.

Value gpt2_linear(Builder& b, std::string_view name, Value x, Index width) {
  const auto scope = b.scope(name);
  x = b.matmul(x, b.parameter("weight", {x.extent(2), width}, Initializer::normal(0.02)));
  return x + b.parameter("bias", {width}, ops::zeros());
}

Value gpt2_block(const Build& build, Index layer, Value x, const ops::NormStyle& norm) {
  Builder& b = build.b;
  const Config& config = build.config;
  const auto scope = b.scope(formatted("h.{}", layer));
  const Index width = x.extent(2);
  const Index heads = config.size("n_head", 12);
  head_width(config, "n_head", heads, width);
  const Value qkv = gpt2_linear(b, "attn.c_attn", ops::layer_norm(b, "ln_1", x, norm), 3 * width);
  const auto part = [&](Index index) { return ops::split_heads(b.slice(qkv, 2, index * width, width), heads); };
  const Value q = part(0);
  const Value k = part(1);
  double scale = config.flag("scale_attn_weights", true) ? ops::score_scale(q) : 1;
  if (config.flag("scale_attn_by_inverse_layer_idx", false)) scale /= static_cast<double>(layer + 1);
  x = gpt2_linear(b, "attn.c_proj", ops::merge_heads(b.attention({.scale = scale, .causal = true}, q, k, part(2))),
                  width) +
      x;
  const Value hidden =
      gpt2_linear(b, "mlp.c_fc", ops::layer_norm(b, "ln_2", x, norm), config.size("n_inner", 4 * width));
  return gpt2_linear(b, "mlp.c_proj", ops::activate(activation_in(config, "activation_function", "gelu_new"), hidden),
                     width) +
         x;
}

Value lower_gpt2(const Build& build, Value x) {
  const Config& config = build.config;
  refuse_pooling(build);
  const ops::NormStyle norm{config.positive("layer_norm_epsilon", 1e-5)};
  const Index depth = checked_depth(config, "n_layer", config.size("n_layer", 12));
  Value table;
  {
    const auto scope = build.b.scope(build.body);
    table = token_table(build, "wte.weight", 50257, config.size("n_embd", 768));
    x = add_positions(build, "wpe", build.b.gather(table, x, 0), "n_positions", 1024);
    for (Index layer = 0; layer < depth; ++layer) x = gpt2_block(build, layer, x, norm);
    x = ops::layer_norm(build.b, "ln_f", x, norm);
  }
  return build.output == Output::Logits ? vocabulary_head(build, "lm_head.weight", x, table, true) : x;
}

// Llama.

ops::Rope llama_rope(const Config& config) {
  const std::string at = config.has("rope_scaling") ? "rope_scaling/" : "rope_parameters/";
  const std::string type_field = at + (config.has(at + "rope_type") ? "rope_type" : "type");
  const std::string type = config.text(type_field, "default");
  for (const std::string& field : {at + "partial_rotary_factor", std::string("partial_rotary_factor")}) {
    if (config.positive(field, 1) != 1) config.refuse(field);
  }
  ops::Rope rope{.theta = config.positive(at + "rope_theta", config.positive("rope_theta", 10000))};
  if (type == "default") return rope;
  if (type != "linear" && type != "llama3") config.refuse(type_field);
  rope.scaling = type == "linear" ? ops::Rope::Linear : ops::Rope::Banded;
  rope.scale = config.positive(at + "factor", 1);
  const double context =
      config.positive(at + "original_max_position_embeddings", config.positive("max_position_embeddings", 2048));
  rope.band = {context / config.positive(at + "high_freq_factor", 4),
               context / config.positive(at + "low_freq_factor", 1)};
  return rope;
}

Value lower_llama(const Build& build, Value x) {
  const Config& config = build.config;
  refuse_pooling(build);
  const Index width = config.size("hidden_size", 4096);
  const Index heads = config.size("num_attention_heads", 32);
  const Index kv_heads = config.size("num_key_value_heads", heads);
  if (heads % kv_heads != 0) config.refuse("num_key_value_heads", "does not divide `num_attention_heads`");
  const ops::WeightStyle style{config.flag("attention_bias", false)};
  const ops::TransformerBlock block{
      .attention = {.heads = heads,
                    .kv_heads = kv_heads,
                    .head_width = config.size("head_dim", head_width(config, "num_attention_heads", heads, width)),
                    .qkv_style = style,
                    .out_style = style,
                    .causal = true,
                    .rope = llama_rope(config)},
      .feed_forward = {config.size("intermediate_size", 11008),
                       activation_in(config, "hidden_act", "silu"),
                       true,
                       {config.flag("mlp_bias", false)},
                       "up_proj",
                       "down_proj",
                       "gate_proj"},
      .norm_style = {config.positive("rms_norm_eps", 1e-6)},
      .rms = true,
      .attention_name = "self_attn",
      .feed_forward_name = "mlp",
      .norm_names = {"input_layernorm", "post_attention_layernorm"},
  };
  Value table;
  {
    const auto scope = build.b.scope(build.body);
    table = token_table(build, "embed_tokens.weight", 32000, width);
    x = ops::rms_norm(build.b, "norm", stack(build, "layers", build.b.gather(table, x, 0), 32, block),
                      block.norm_style);
  }
  return build.output == Output::Logits ? vocabulary_head(build, "lm_head.weight", x, table, false) : x;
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

Family gpt2() { return {"gpt2", "transformer", nullptr, lower_gpt2}; }
Family llama() { return {"llama", "model", nullptr, lower_llama}; }

}  // namespace netc::pretrained
