// GPT-2 and Llama.

#include "base/diagnostic.h"
#include "ops/layers/tokens.h"
#include "pretrained/families.h"
#include "pretrained/transformer_parts.h"

namespace netc::pretrained {
namespace {

void refuse_pooling(const Build& build) {
  if (build.output != Output::Pooled) return;
  fail(Code::Pretrained, R"(a language model has no output="pooled": follow its features with pool_tokens("last"))");
}

/// GPT-2's matrices are [in, out].
Value gpt2_linear(Builder& b, std::string_view name, Value x, Index width) {
  const auto scope = b.scope(name);
  x = b.matmul(x, b.parameter("weight", {x.extent(2), width}, ops::small_normal()));
  return x + b.parameter("bias", {width}, Initializer::zeros());
}

/// Queries, keys and values share one matrix.
Value gpt2_attention(const Build& build, Index layer, Value x) {
  Builder& b = build.b;
  const Config& config = build.config;
  const Index width = x.extent(2);
  const Index heads = config.size("n_head", 12);
  const Shape by_head{x.extent(0), x.extent(1), heads, head_width(config, "n_head", heads, width)};
  const Value qkv = gpt2_linear(b, "attn.c_attn", x, 3 * width);
  const auto part = [&](Index index) { return b.reshape(b.slice(qkv, 2, index * width, width), by_head); };
  const Value q = part(0);
  const Value k = part(1);
  double scale = config.flag("scale_attn_weights", true) ? ops::score_scale(q) : 1;
  if (config.flag("scale_attn_by_inverse_layer_idx", false)) scale /= static_cast<double>(layer + 1);
  const Value mixed = b.attention({.scale = scale, .causal = true}, q, k, part(2));
  return gpt2_linear(b, "attn.c_proj", ops::merge_heads(mixed), width);
}

Value gpt2_feed_forward(const Build& build, Value x) {
  const Index width = x.extent(2);
  x = gpt2_linear(build.b, "mlp.c_fc", x, build.config.size("n_inner", 4 * width));
  x = ops::activate(build.config.activation("activation_function", "gelu_new"), x);
  return gpt2_linear(build.b, "mlp.c_proj", x, width);
}

Value gpt2_block(const Build& build, Index layer, Value x, const ops::NormStyle& norm) {
  const auto scope = build.b.scope(formatted("h.{}", layer));
  x = gpt2_attention(build, layer, ops::layer_norm(build.b, "ln_1", x, norm)) + x;
  return gpt2_feed_forward(build, ops::layer_norm(build.b, "ln_2", x, norm)) + x;
}

Value lower_gpt2(const Build& build, Value x) {
  const Config& config = build.config;
  refuse_pooling(build);
  const ops::NormStyle norm{config.positive("layer_norm_epsilon", 1e-5)};
  const Index depth = config.depth("n_layer", 12);
  Value table;
  {
    const auto scope = build.b.scope(build.body);
    table = token_table(build, "wte.weight", 50257, config.size("n_embd", 768));
    x = add_positions(build, "wpe", build.b.gather(table, x, 0), "n_positions", 1024);
    for (Index layer = 0; layer < depth; ++layer) x = gpt2_block(build, layer, x, norm);
    x = ops::layer_norm(build.b, "ln_f", x, norm);
  }
  if (build.output != Output::Logits) return x;
  return vocabulary_head(build, "lm_head.weight", x, table, /*usually_tied=*/true);
}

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

ops::TransformerBlock llama_block(const Config& config, Index width) {
  const Index heads = config.size("num_attention_heads", 32);
  const Index kv_heads = config.size("num_key_value_heads", heads);
  if (heads % kv_heads != 0) config.refuse("num_key_value_heads", "does not divide `num_attention_heads`");
  const ops::WeightStyle style{config.flag("attention_bias", false)};
  return {
      .attention = {.heads = heads,
                    .kv_heads = kv_heads,
                    .head_width = config.size("head_dim", head_width(config, "num_attention_heads", heads, width)),
                    .qkv_style = style,
                    .out_style = style,
                    .causal = true,
                    .rope = llama_rope(config)},
      .feed_forward = {.hidden = config.size("intermediate_size", 11008),
                       .activation = config.activation("hidden_act", "silu"),
                       .gated = true,
                       .style = {config.flag("mlp_bias", false)},
                       .up = "up_proj",
                       .down = "down_proj",
                       .gate = "gate_proj"},
      .norm_style = {config.positive("rms_norm_eps", 1e-6)},
      .rms = true,
      .attention_name = "self_attn",
      .feed_forward_name = "mlp",
      .norm_names = {"input_layernorm", "post_attention_layernorm"},
  };
}

Value lower_llama(const Build& build, Value x) {
  refuse_pooling(build);
  const Index width = build.config.size("hidden_size", 4096);
  const ops::TransformerBlock block = llama_block(build.config, width);
  Value table;
  {
    const auto scope = build.b.scope(build.body);
    table = token_table(build, "embed_tokens.weight", 32000, width);
    x = ops::rms_norm(build.b, "norm", stack(build, "layers", build.b.gather(table, x, 0), 32, block),
                      block.norm_style);
  }
  if (build.output != Output::Logits) return x;
  return vocabulary_head(build, "lm_head.weight", x, table, /*usually_tied=*/false);
}

}  // namespace

Family gpt2() { return {"gpt2", "transformer", nullptr, lower_gpt2}; }
Family llama() { return {"llama", "model", nullptr, lower_llama}; }

}  // namespace netc::pretrained
