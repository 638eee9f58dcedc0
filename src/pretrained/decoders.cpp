// GPT-2 and Llama.

#include "base/diagnostic.h"
#include "ops/layers/tokens.h"
#include "pretrained/families.h"
#include "pretrained/transformer_parts.h"

namespace netc::pretrained {
namespace {

void refuse_pooling(const Build& build) {
  if (build.output != Output::Pooled) return;
  fail(Code::Pretrained,
       R"(a decoder has no output="pooled"; `pool_tokens` can pool its features as it was trained to)");
}

/// Of each row of x, the last position whose id is not `pad_token_id`, or the first if all are.
/// Each position is ranked by its number, negated if it is padding, so the one that is wanted alone ranks highest.
Value last_real_token(const Build& build, Value x, Value ids, Index vocabulary) {
  Builder& b = build.b;
  const Index length = x.extent(1);
  const Index pad = build.config.integer("pad_token_id", -1);
  if (pad < 0) return ops::token_at(b, x, length - 1);
  const Value signs = b.literal(
      {vocabulary, 1}, [pad](Index id) { return id == pad ? -1.0 : 1.0; }, DType::Float32);
  const Value numbers = b.literal(
      {length, 1}, [](Index at) { return static_cast<double>(at); }, DType::Float32);
  const Value ranks = b.gather(signs, ids, 0) * b.with_rows(numbers, {prim::PositionRows::Position});
  const Value is_other = ranks - b.reduce(prim::Reduce::Max, ranks, {1});
  const Value chosen = b.map({Function::Select}, {is_other, b.scalar(0, x.dtype()), x});
  return b.squeeze(b.reduce(prim::Reduce::Sum, chosen, {1}), 1);
}

/// How GPT-2's heads and Llama's differ.
struct Heads {
  bool usually_tied;
  std::string_view token_classifier;
  bool token_bias;
};

Value logits(const Build& build, Value x, Value ids, Value table, const Heads& heads) {
  const Task task = task_of(build.config);
  if (task == Task::Vocabulary) return vocabulary_head(build, "lm_head.weight", x, table, heads.usually_tied);
  if (task == Task::Token) return classify(build, heads.token_classifier, x, heads.token_bias);
  return classify(build, "score", last_real_token(build, x, ids, table.extent(0)), /*bias=*/false);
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
  const std::string heads_field = config.first_of({"num_attention_heads", "n_head"});
  const Index heads = config.size(heads_field, 12);
  const Shape by_head{x.extent(0), x.extent(1), heads, head_width(config, heads_field, heads, width)};
  const Value qkv = gpt2_linear(b, "attn.c_attn", x, 3 * width);
  const auto part = [&](Index index) { return b.reshape(b.slice(qkv, 2, index * width, width), by_head); };
  const Value q = part(0);
  const Value k = part(1);
  double scale = config.flag("scale_attn_weights", true) ? ops::score_scale(q) : 1;
  if (config.flag("scale_attn_by_inverse_layer_idx", false)) scale /= static_cast<double>(layer + 1);
  const Value mixed = b.attention({.scale = scale, .causal = is_causal(config, /*by_design=*/true)}, q, k, part(2));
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

/// Four of its sizes may also be given under the names that other families use, which then win.
Value lower_gpt2(const Build& build, Value ids) {
  const Config& config = build.config;
  refuse_pooling(build);
  if (config.flag("add_cross_attention", false)) config.refuse("add_cross_attention");
  const ops::NormStyle norm{config.positive("layer_norm_epsilon", 1e-5)};
  const Index depth = config.depth(config.first_of({"num_hidden_layers", "n_layer"}), 12);
  const Index width = config.size(config.first_of({"hidden_size", "n_embd"}), 768);
  const std::string positions_field = config.first_of({"max_position_embeddings", "n_positions"});
  Value table;
  Value x;
  {
    const auto scope = build.b.scope(build.body);
    table = token_table(build, "wte.weight", 50257, width);
    x = add_positions(build, "wpe", build.b.gather(table, ids, 0), positions_field, 1024);
    for (Index layer = 0; layer < depth; ++layer) x = gpt2_block(build, layer, x, norm);
    x = ops::layer_norm(build.b, "ln_f", x, norm);
  }
  if (build.output != Output::Logits) return x;
  return logits(build, x, ids, table, {.usually_tied = true, .token_classifier = "classifier", .token_bias = true});
}

ops::Rope llama_rope(const Config& config) {
  const std::string at = config.first_of({"rope_scaling", "rope_parameters"}) + "/";
  config.refuse_any({at + "full_attention", at + "sliding_attention"});  // Settings for each kind of layer.
  const std::string type_field = config.first_of({at + "rope_type", at + "type"});
  const std::string type = config.text(type_field, "default");
  ops::Rope rope{.theta = config.positive(config.first_of({at + "rope_theta", "rope_theta"}), 10000)};
  if (type == "default") return rope;
  if (type != "linear" && type != "llama3") config.refuse(type_field);
  const std::string partial_field = config.first_of({at + "partial_rotary_factor", "partial_rotary_factor"});
  if (config.positive(partial_field, 1) != 1) config.refuse(partial_field);
  rope.scaling = type == "linear" ? ops::Rope::Linear : ops::Rope::Banded;
  rope.scale = config.positive(at + "factor", 1);
  const std::string context_field = config.first_of(
      {"original_max_position_embeddings", at + "original_max_position_embeddings", "max_position_embeddings"});
  const double context = config.positive(context_field, 2048);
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
                    .causal = is_causal(config, /*by_design=*/true),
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

Value lower_llama(const Build& build, Value ids) {
  refuse_pooling(build);
  const Index width = build.config.size("hidden_size", 4096);
  const ops::TransformerBlock block = llama_block(build.config, width);
  Value table;
  Value x;
  {
    const auto scope = build.b.scope(build.body);
    table = token_table(build, "embed_tokens.weight", 32000, width);
    x = ops::rms_norm(build.b, "norm", stack(build, "layers", build.b.gather(table, ids, 0), 32, block),
                      block.norm_style);
  }
  if (build.output != Output::Logits) return x;
  const bool bias = build.config.flag("token_classification_bias", true);
  return logits(build, x, ids, table, {.usually_tied = false, .token_classifier = "score", .token_bias = bias});
}

}  // namespace

Family gpt2() { return {"gpt2", "transformer", nullptr, lower_gpt2}; }
Family llama() { return {"llama", "model", nullptr, lower_llama}; }

}  // namespace netc::pretrained
