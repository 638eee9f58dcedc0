#include "ops/layers/attention.h"

#include <array>
#include <string>

#include "ops/attention_args.h"
#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/affine.h"
#include "ops/layers/norms.h"
#include "ops/layers/rope.h"

namespace netc::ops {
namespace {

constexpr std::string_view kHeadsNote = "`kv_heads` divides `heads`. Without `head_dim`, `heads` divides D.";

void validate_attention(const Args& args) {
  const auto [height, width] = args.pair("spatial_shape");
  const bool biased = args.flag("relative_position_bias");
  const bool grid = height > 0 || width > 0;
  if (grid && !biased && !args.flag("rope")) {
    fail(Code::Argument, "`spatial_shape` has no effect without relative_position_bias=True or rope=True");
  }
  if ((biased || grid) && (height == 0 || width == 0)) {
    fail(Code::Argument, "a grid of tokens needs spatial_shape=(height, width), both positive");
  }
  validate_rope_use(args);
}

void attention_rule(Rule& r) {
  heads_rule(r);
  if (r.flag("relative_position_bias")) {
    const auto [height, width] = r.pair("spatial_shape");
    for (const Slot slot : r.ports()) r.set(slot[1], height * width);
  }
}

Value lower_attention(Lowering& n) {
  Attention options = attention_of(n, n.out(2));
  if (n.flag("relative_position_bias")) options.bias_grid = n.pair("spatial_shape");
  if (n.flag("rope")) {
    options.rope = rope_of(n, "rope_theta");
    if (n.flag("relative_position_bias")) options.rope->grid_width = 0;
  }
  return attention(n.b, "", n.in(), n.in(), options);
}

OpDef attention_op() {
  return {
      .name = "attention",
      .summary = "Multi-head self-attention.",
      .description =
          "`q_proj`, `k_proj` and `v_proj` give each head its queries, keys and values. A head computes "
          "`softmax(q @ k.T / sqrt(head_dim)) @ v`, and `o_proj` mixes the heads. It has no norm and no "
          "residual: for those, see `transformer_block`.\n\n"
          "`spatial_shape` serves the relative bias if there is one, and otherwise makes `rope` two-dimensional.",
      .shape = kSequence,
      .shape_note = kHeadsNote,
      .args = {heads_arg(), causal_arg(false), dropout_arg(), bias_arg(true), equalized_arg(), qkv_bias_arg(),
               out_bias_arg(), rope_arg(),
               arg::flag("relative_position_bias", false, "Learn a score for each offset on a grid, as Swin does."),
               spatial_shape_arg(), kv_heads_arg(), head_dim_arg(), qk_norm_arg(), rope_theta_arg("rope_theta"),
               rope_scaling_arg(), rope_scale_arg(), window_size_arg(), logit_softcap_arg(), eps_arg(1e-6)},
      .validate = validate_attention,
      .rule = attention_rule,
      .lower = lower_attention,
      .examples = {{"attention(4, kv_heads=2, causal=True, rope=True, bias=False)", "--input B,10,32", "As in Llama."},
                   {"attention(2, relative_position_bias=True, spatial_shape=(3, 4))", "--input B,12,16",
                    "Over a window of three rows and four columns."}},
  };
}

OpDef cross_attention_op() {
  return {
      .name = "cross_attention",
      .summary = "Attention from one sequence to another.",
      .description = "Like `attention`, but keys and values come from `context`, which has its own length and width.",
      .shape = "x[B, T, D], context[B, S, D_ctx] -> out[B, T, D]",
      .shape_note = kHeadsNote,
      .args = {heads_arg(), bias_arg(true), dropout_arg(), qkv_bias_arg(), out_bias_arg(), kv_heads_arg(),
               head_dim_arg(), qk_norm_arg(), logit_softcap_arg(), eps_arg(1e-6)},
      .rule = heads_rule,
      .lower = [](Lowering& n) { return attention(n.b, "", n.in(0), n.in(1), attention_of(n, n.out(2))); },
      .examples = {{"cross_attention(patches, text, 2)", "--input patches=B,9,16 --input text=B,5,12",
                    "An image reads a prompt."}},
  };
}

std::vector<Value> lower_joint(Lowering& n) {
  const Attention options = attention_of(n, n.out(2));
  const std::array<std::string, 2> prefixes{"x_", "c_"};
  const auto project = [&](const std::string& role) {
    std::vector<Value> streams;
    for (const int side : {0, 1}) {
      const std::string name = prefixes[side] + role;
      const Value heads =
          split_heads(linear(n.b, name + "_proj", n.in(side), options.heads * options.head_width, options.qkv_style),
                      options.heads);
      streams.push_back(role == "v" ? heads : normalize_heads(n.b, name + "_norm", heads, options));
    }
    return n.b.concat(streams, 1);
  };
  const Value q = project("q");
  const Value k = project("k");
  const Value mixed = merge_heads(n.b.attention({score_scale(q)}, q, k, project("v")));
  const auto result = [&](int side, Index start) {
    const Value part = n.b.slice(mixed, 1, start, n.in(side).extent(1));
    return linear(n.b, prefixes[side] + "out_proj", part, n.in(side).extent(2), options.out_style);
  };
  return {result(0, 0), result(1, n.out(1))};
}

OpDef joint_attention_op() {
  return {
      .name = "joint_attention",
      .plan_name = "mmdit_attention",
      .summary = "Attention over two sequences at once.",
      .description =
          "Each sequence has its own projections, `x_*` and `c_*`. Their tokens are joined for one attention, "
          "then parted again, as in Stable Diffusion 3.",
      .shape = "x[B, T_x, D_x], context[B, T_c, D_c] -> out[B, T_x, D_x], ctx_out[B, T_c, D_c]",
      .shape_note = "Without `head_dim`, `heads` divides D_x.",
      .args = {heads_arg(), head_dim_arg(), qk_norm_arg(), bias_arg(true), dropout_arg(), eps_arg(1e-6)},
      .rule = heads_rule,
      .lower_many = lower_joint,
      .examples = {{"a, b = joint_attention(patches, text, 2, qk_norm=\"rms_norm\")\nconcat(a, b)",
                    "--input patches=B,9,16 --input text=B,5,16", "An image and its prompt read each other."}},
  };
}

void latent_rule(Rule& r) {
  if (r.integer("qk_nope_head_dim") == 0) r.divisible(r.in()[2], "heads");
  if (r.integer("qk_rope_head_dim") % 2 != 0) r.reject(Code::Constraint, "`qk_rope_head_dim` must be even");
}

Value lower_latent(Lowering& n) {
  Builder& b = n.b;
  const Index heads = n.integer("heads");
  const Index plain = size_or(n, "qk_nope_head_dim", n.out(2) / heads);
  const Index rotary = n.integer("qk_rope_head_dim");
  const WeightStyle style{n.flag("bias")};
  const auto compress = [&](const std::string& role) {
    return rms_norm(b, role + "_norm", linear(b, role + "_down", n.in(), n.integer(role + "_lora_rank"), style),
                    {.eps = 1e-6});
  };
  const auto expand = [&](std::string_view name, Value latent, Index width) {
    return split_heads(linear(b, name, latent, heads * width, style), heads);
  };
  const Value latent = compress("kv");
  Value k = expand("k_up", latent, plain);
  const Value v = expand("v_up", latent, size_or(n, "v_head_dim", plain));
  Value q = expand("q_up", n.integer("q_lora_rank") > 0 ? compress("q") : n.in(), plain + rotary);
  if (rotary > 0) {
    const RopeTables tables = rope_tables(b, rope_of(n, "rope_theta"), n.out(1), rotary);
    const Value shared = rotate(split_heads(linear(b, "k_rope_proj", n.in(), rotary, style), 1), tables);
    k = b.concat({k, b.broadcast(shared, {n.out(0), n.out(1), heads, rotary})}, -1);
    q = b.concat({b.slice(q, -1, 0, plain), rotate(b.slice(q, -1, plain, rotary), tables)}, -1);
  }
  const double scale = n.real("softmax_scale") > 0 ? n.real("softmax_scale") : score_scale(q);
  return linear(b, "o_proj", merge_heads(b.attention({.scale = scale, .causal = n.flag("causal")}, q, k, v)), n.out(2),
                style);
}

OpDef latent_attention_op() {
  return {
      .name = "latent_attention",
      .summary = "Self-attention through a low-rank bottleneck.",
      .description =
          "DeepSeek's multi-head latent attention. `kv_down` and an RMS norm compress each token, and `k_up` "
          "and `v_up` expand it into keys and values. Queries may be compressed likewise. Position enters "
          "through extra rotary features, whose key, from `k_rope_proj`, all heads share.",
      .shape = kSequence,
      .shape_note = "Without `qk_nope_head_dim`, `heads` divides D.",
      .args = {heads_arg(), arg::extent("kv_lora_rank", "Width of the compressed keys and values.").positional(),
               optional_size("q_lora_rank", "Width of the compressed queries. 0: not compressed."),
               optional_size("qk_nope_head_dim", "A head's features that are not rotated. 0: D / `heads`."),
               optional_size("qk_rope_head_dim", "A head's rotated features, an even number."),
               optional_size("v_head_dim", "Width of a head's values. 0: `qk_nope_head_dim`."), causal_arg(true),
               rope_theta_arg("rope_theta"), rope_scaling_arg(), rope_scale_arg(), spatial_shape_arg(), bias_arg(false),
               arg::real("softmax_scale", "Multiplies the scores. 0: 1 / sqrt(a key's width).").at_least(0).or_else(0)},
      .rule = latent_rule,
      .lower = lower_latent,
      .examples = {{"latent_attention(4, 12, qk_rope_head_dim=4)", "--input B,10,32",
                    "Keys and values pass through 12 features."}},
  };
}

Value lower_spatial(Lowering& n) {
  const auto project = [&](std::string_view name, Index channels) {
    const Value image = padded_convolution(n.b, name, n.in(), channels, 1, 1, /*bias=*/true);
    return n.b.reshape(n.b.permute(image, {0, 2, 3, 1}), {n.out(0), -1, 1, channels});
  };
  const Value q = project("f_proj", n.out(1) / n.integer("reduction"));
  const Value k = project("g_proj", n.out(1) / n.integer("reduction"));
  const Value pixels = n.b.attention({}, q, k, project("h_proj", n.out(1)));
  const Value image = n.b.permute(n.b.reshape(pixels, {n.out(0), n.out(2), n.out(3), n.out(1)}), {0, 3, 1, 2});
  return image * n.b.parameter("gamma", {1}, Initializer::zeros()) + n.in();
}

OpDef spatial_attention_op() {
  return {
      .name = "spatial_attention",
      .summary = "Self-attention between the pixels of an image.",
      .description =
          "SAGAN's block: one head, with unscaled scores. The 1x1 convolutions `f_proj`, `g_proj` and `h_proj` "
          "give its queries, keys and values. The result is `x + gamma * attended`, and a fresh `gamma` is zero.",
      .shape = "x[B, C, H, W] -> out[B, C, H, W]",
      .shape_note = "`reduction` divides C.",
      .args = {arg::extent("reduction", "Queries and keys have C / `reduction` channels.").or_else(8).positional()},
      .rule = [](Rule& r) { r.divisible(r.in()[1], "reduction"); },
      .lower = lower_spatial,
      .examples = {{"spatial_attention(4)", "--input B,16,6,6", "Each of 36 pixels reads all of them."}},
  };
}

}  // namespace

Family attention_family() {
  return {attention_op, cross_attention_op, joint_attention_op, latent_attention_op, spatial_attention_op};
}

}  // namespace netc::ops
