#include <algorithm>
#include <string>

#include "ops/attention_args.h"
#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/affine.h"
#include "ops/layers/attention.h"
#include "ops/layers/feed_forward.h"
#include "ops/layers/norms.h"

namespace netc::ops {
namespace {

Arg chunk_size_arg() {
  return arg::integer("chunk_size", "HNDL's block length. No effect here.").at_least(1).or_else(64);
}

/// SiLU of a causal depthwise convolution along a [B, T, C] sequence.
Value smooth(Builder& b, std::string_view name, Value x, Index taps, bool bias) {
  x = b.transpose(x);
  x = convolution(b, name, x, {.padding = {0, taps - 1}, .groups = x.extent(1), .causal = true}, {taps}, x.shape(),
                  {bias});
  return b.transpose(activate("silu", x));
}

/// The logarithm of the share of the state that survives a step: -exp(log_rate) * softplus(logits).
Value log_decay(Builder& b, Value logits, Value log_rate) {
  const Value rate = b.map(Function::Exp, log_rate) * -1;
  return b.map(Function::Softplus, logits, 1, 20) * rate;
}

void mamba2_rule(Rule& r) {
  const Index inner = r.integer("heads") * r.integer("head_dim");
  if (r.has("d_model") && inner != r.integer("expand") * r.integer("d_model")) {
    r.reject(Code::Constraint,
             formatted("heads * head_dim is {} * {} = {}, but must equal expand * width, {} * {}", r.integer("heads"),
                       r.integer("head_dim"), inner, r.integer("expand"), r.integer("d_model")),
             {r.in()[2]});
  }
}

Value lower_mamba2(Lowering& n) {
  Builder& b = n.b;
  const Index heads = n.integer("heads");
  const Index inner = heads * n.integer("head_dim");
  const Index states = heads * n.integer("d_state");
  const Index smoothed = checked_add(inner, 2 * states);
  const Value all = linear(b, "in_proj", n.in(), checked_add(inner + heads, smoothed), {n.flag("bias")});
  const Value vkq = smooth(b, "conv1d", b.slice(all, 2, inner, smoothed), n.integer("d_conv"), n.flag("conv_bias"));
  const auto part = [&](Index start, Index length) { return split_heads(b.slice(vkq, 2, start, length), heads); };
  const Value v = part(0, inner);
  const Value k = part(inner, states);
  const Value q = part(inner + states, states);
  const Value log_rate = b.parameter("A_log", {heads}, Initializer::uniform(0, 3));
  const Value step_bias = b.parameter("dt_bias", {heads}, Initializer::zeros());
  const Value skip = b.unsqueeze(b.parameter("D", {heads}, Initializer::ones()), 1);
  const Value decay = log_decay(b, b.slice(all, 2, inner + smoothed, heads) + step_bias, log_rate);
  Value y = b.scan(q, k, v, b.unsqueeze(decay, 3));
  y = rms_norm(b, "norm", merge_heads(v * skip + y), {});
  return linear(b, "out_proj", activate("silu", b.slice(all, 2, 0, inner)) * y, n.out(2), {n.flag("bias")});
}

OpDef mamba2_op() {
  return {
      .name = "mamba2",
      .plan_name = "ssd",
      .summary = "Selective state-space layer.",
      .description =
          "`in_proj` gives a gate `z`, values `v`, keys `k`, queries `q` and steps `dt`. A causal depthwise "
          "convolution and SiLU smooth the middle three. At each position a head's state decays by "
          "`exp(-exp(A_log) * softplus(dt + dt_bias))` and gains `outer(k, v)`; the head gives `q @ state + D * v`. "
          "The result is `out_proj(rms_norm(heads) * silu(z))`.\n\n"
          "This is HNDL's layer. Unlike the published Mamba-2 it does not multiply `v` by the step, so that "
          "model's weights do not carry over.",
      .shape = kSequence,
      .shape_note = "heads * head_dim = expand * D.",
      .args = {arg::extent("d_model", "Width of the input.").positional().binds("D").inferable("in_proj.weight", -1),
               arg::extent("d_state", "Width of a head's keys and queries.").or_else(64),
               arg::extent("d_conv", "Taps of the convolution.").or_else(4),
               arg::extent("expand", "The heads' total width, over D.").or_else(2),
               arg::extent("heads", "How many heads.").or_else(8),
               arg::extent("head_dim", "Width of a head's values.").or_else(64), chunk_size_arg(), bias_arg(false),
               arg::flag("conv_bias", true, "Whether the convolution has a bias.")},
      .rule = mamba2_rule,
      .lower = lower_mamba2,
      .examples = {{"rms_norm()\nadd(x, mamba2(heads=4, head_dim=8, d_state=16))", "--input B,12,16",
                    "A residual block."}},
  };
}

Value lower_gated_delta(Lowering& n) {
  Builder& b = n.b;
  const Index heads = n.integer("heads");
  const Index width = size_or(n, "head_dim", n.out(2) / heads);
  const Index rank = size_or(n, "gate_rank", std::max(width, n.out(2) / 16));
  const WeightStyle style{n.flag("bias")};
  const auto project = [&](const std::string& role) {
    Value x = linear(b, role + "_proj", n.in(), heads * width, style);
    if (n.integer("conv_size") > 0) x = smooth(b, "conv_" + role, x, n.integer("conv_size"), /*bias=*/true);
    return split_heads(x, heads);
  };
  const auto low_rank = [&](const std::string& role, const WeightStyle& up_style) {
    const Value narrow = activate("silu", linear(b, role + "_down", n.in(), rank, {.bias = false}));
    return linear(b, role + "_up", narrow, heads * width, up_style);
  };
  const Value q = b.normalize(prim::Normalize::L2, project("q"), {-1}, n.real("eps"));
  const Value k = b.normalize(prim::Normalize::L2, project("k"), {-1}, n.real("eps"));
  const Value v = project("v");
  const Value beta = split_heads(b.map(Function::Sigmoid, linear(b, "b_proj", n.in(), heads, style)), heads);
  const bool by_channel = n.is("decay_kind", "channel");
  const Value logits = by_channel ? low_rank("alpha", {.bias = true}) : linear(b, "alpha_proj", n.in(), heads, style);
  const Value log_rate =
      b.parameter("A_log", by_channel ? Shape{heads, width} : Shape{heads}, Initializer::uniform(-2.5, -0.5));
  const Value decay = split_heads(log_decay(b, logits, b.reshape(log_rate, {-1})), heads);
  Value y = b.normalize(prim::Normalize::Rms, b.scan(q, k, v, decay, beta), {-1}, n.real("eps"));
  y = merge_heads(y * b.parameter("rms_norm_weight", {heads, width}, Initializer::ones()));
  return linear(b, "o_proj", b.map(Function::Sigmoid, low_rank("gate", {.bias = false})) * y, n.out(2), style);
}

OpDef gated_delta_op() {
  return {
      .name = "gated_delta_attention",
      .summary = "Linear attention with a decaying, self-correcting state.",
      .description =
          "Queries, keys and values are smoothed by a causal depthwise convolution and SiLU, and the first two "
          "scaled to unit length. At each position a head's state decays, then gains `outer(k, beta * (v - k @ "
          "state))`, where `beta` is `sigmoid(b_proj(x))`. The head gives `q @ state`, which passes through "
          "an RMS norm, a sigmoid gate and `o_proj`. Time grows linearly with T.",
      .shape = kSequence,
      .shape_note = "Without `head_dim`, `heads` divides D.",
      .args = {heads_arg(), head_dim_arg(),
               arg::choice("decay_kind", "channel head",
                           "A rate of decay for each feature of a key, or for each head."),
               optional_size("gate_rank", "Inner width of the gates. 0: the larger of `head_dim` and D / 16."),
               optional_size("conv_size", "Taps of the convolution. 0: none, and no SiLU.").at_most(16).or_else(4),
               chunk_size_arg().at_most(512), bias_arg(false), eps_arg(1e-6)},
      .rule = heads_rule,
      .lower = lower_gated_delta,
      .examples = {{"gated_delta_attention(2, decay_kind=\"head\")", "--input B,12,16", "As in Gated DeltaNet."}},
  };
}

}  // namespace

Family recurrent_family() { return {mamba2_op, gated_delta_op}; }

}  // namespace netc::ops
