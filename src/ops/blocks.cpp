#include "ops/layers/blocks.h"

#include <algorithm>

#include "ops/attention_args.h"
#include "ops/common.h"
#include "ops/families.h"

namespace netc::ops {
namespace {

void resblock_rule(Rule& r) {
  if (r.is("norm", "group_norm") && !r.is("groups", "depthwise")) r.divisible(r.out()[1], "groups");
  for (const int axis : {2, 3}) r.window(r.out()[axis], r.in()[axis], {3, r.integer("stride"), 2});
}

Value lower_resblock(Lowering& n) {
  const ResidualBlock block{
      .channels = n.out(1),
      .stride = n.integer("stride"),
      .bottleneck = n.is("kind", "bottleneck") ? std::max<Index>(1, n.out(1) / n.integer("bottleneck_ratio")) : 0,
      .norm = n.text("norm"),
      .groups = n.is("groups", "depthwise") ? 0 : n.integer("groups"),
      .inner_activation = n.text("activation"),
      .activation = n.text("activation"),
  };
  if (block.norm == "group_norm" && block.groups > 0 && block.bottleneck % block.groups != 0) {
    fail(Code::Constraint, "the bottleneck has {} channels, which is not a multiple of groups={}", block.bottleneck,
         block.groups);
  }
  return residual_block(n.b, "", n.in(), block);
}

OpDef resblock_op() {
  return {
      .name = "resblock",
      .summary = "A ResNet's residual block.",
      .description =
          "A basic block has two 3x3 convolutions. A bottleneck has a 1x1, a 3x3 and a 1x1. A norm follows each, "
          "and an activation follows each norm, the last one after the input has been added. If the block "
          "changes the shape, `shortcut`, a 1x1 convolution and a norm, first fits the input to it.",
      .shape = "x[B, C_in, H_in, W_in] -> out[B, C_out, H_out, W_out]",
      .shape_note = "out = ceil(in / stride) on the last two axes.",
      .args = {arg::extent("out_channels", "Channels of the result.")
                   .positional()
                   .binds("C_out")
                   .inferable("conv3.weight conv2.weight", -4),
               arg::extent("in_channels", "Channels of the input.").binds("C_in").inferable("conv1.weight", -3),
               arg::extent("stride", "Stride of the first 3x3 convolution.").or_else(1),
               arg::choice("norm", "batch_norm group_norm none", "With none, the convolutions have biases."),
               arg::extent("groups", "Groups of a group norm.").or_words("depthwise").or_else(8),
               arg::choice("kind", "basic bottleneck", "Two convolutions, or three."),
               arg::extent("bottleneck_ratio", "A bottleneck has C_out / this many channels.").or_else(4),
               arg::choice("activation", "relu silu gelu", "The activation.")},
      .rule = resblock_rule,
      .lower = lower_resblock,
      .examples = {{"resblock(8)\nresblock(16, stride=2)", "--input B,8,10,10",
                    "Only the second has a learned shortcut."},
                   {"resblock(32, kind=\"bottleneck\")", "--input B,32,6,6", "Narrows to 8 channels inside."}},
  };
}

void transformer_rule(Rule& r) {
  heads_rule(r);
  // HNDL asks this of the width even when `head_dim` is given.
  r.divisible(r.in()[2], "heads");
  if (r.flag("rope")) {
    r.divisible(r.in()[2], 2 * r.integer("heads"), "twice the heads, so that rope can pair their features");
  }
}

Value lower_transformer(Lowering& n) {
  const bool gated = n.is("ffn_kind", "swiglu");
  TransformerBlock block{
      .attention = attention_of(n, n.out(2)),
      .feed_forward = {.hidden = size_or(n, "hidden", n.integer("mlp_ratio") * n.out(2)),
                       .activation = gated ? "silu" : std::string_view(n.text("activation")),
                       .gated = gated,
                       .style = {.bias = n.flag("bias")}},
      .norm_style = {.eps = n.real("eps"), .bias = n.flag("bias"), .zero_centered = n.flag("zero_centered")},
      .rms = n.is("norm", "rms_norm"),
      .post_norm = n.flag("post_norm"),
  };
  if (n.flag("rope")) block.attention.rope = Rope{.theta = n.real("rope_theta")};
  if (n.flag("layer_scale")) block.layer_scale = n.real("layer_scale_init");
  return transformer_block(n.b, "", n.in(), block);
}

OpDef transformer_block_op() {
  return {
      .name = "transformer_block",
      .summary = "Self-attention, then a feed-forward layer, each with a norm and a residual.",
      .description =
          "Computes `x += attn(norm1(x))`, then `x += ffn(norm2(x))`. With `post_norm`, each norm follows its "
          "sum instead, as in BERT. `attn` is an `attention`, and `ffn` a `feed_forward` or a `swiglu`.",
      .shape = kSequence,
      .shape_note = "`heads` divides D, and `kv_heads` divides `heads`.",
      .args = {heads_arg(),
               arg::extent("mlp_ratio", "The hidden width, over D.").or_else(4),
               activation_arg(),
               arg::choice("norm", "layer_norm rms_norm", "The kind of both norms."),
               causal_arg(false),
               dropout_arg(),
               arg::flag("layer_scale", false, "Multiply the branches by learned vectors, `gamma1` and `gamma2`."),
               arg::real("layer_scale_init", "What those hold when fresh.").at_least(0).or_else(1e-5),
               eps_arg(1e-5),
               arg::choice("ffn_kind", "mlp swiglu", "`swiglu` ignores `activation`."),
               optional_size("hidden", "The hidden width. 0: `mlp_ratio` * D."),
               rope_arg(),
               rope_theta_arg("rope_theta"),
               kv_heads_arg(),
               qk_norm_arg(),
               bias_arg(true),
               head_dim_arg(),
               window_size_arg(),
               logit_softcap_arg(),
               qkv_bias_arg(),
               out_bias_arg(),
               arg::flag("zero_centered", false, "RMS norms scale by `1 + weight`."),
               arg::flag("post_norm", false, "Normalize after each residual sum.")},
      .validate = validate_rope_use,
      .rule = transformer_rule,
      .lower = lower_transformer,
      .examples = {{"for _ in range(2):\n    transformer_block(4)", "--input B,10,32", "An encoder of two blocks."},
                   {"transformer_block(4, norm=\"rms_norm\", ffn_kind=\"swiglu\", hidden=88,\n"
                    "                  causal=True, rope=True, kv_heads=2, bias=False)",
                    "--input B,10,32", "A Llama's block."}},
  };
}

}  // namespace

Family block_family() { return {resblock_op, transformer_block_op}; }

}  // namespace netc::ops
