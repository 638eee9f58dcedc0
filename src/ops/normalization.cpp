#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/feed_forward.h"
#include "ops/layers/norms.h"

namespace netc::ops {
namespace {

constexpr std::string_view kByChannel = "x[B, C, ...] -> out[B, C, ...]";

Arg affine_arg(bool otherwise) { return arg::flag("affine", otherwise, "Whether to apply learned values afterwards."); }
Arg channels_arg(std::string_view name) {
  return arg::extent(name, "Extent of axis 1.").binds("C").inferable("weight", -1);
}
NormStyle style_of(const Args& args) { return {args.real("eps"), args.flag("affine")}; }

OpDef layer_norm_op() {
  return {
      .name = "layer_norm",
      .summary = "Standardizes the last axis.",
      .description =
          "Computes `(x - mean) / sqrt(variance + eps) * weight + bias` at each position. The last axis of "
          "an image is its width: for its channels, `permute` it first.",
      .shape = kByLastAxis,
      .args = {eps_arg(1e-5), affine_arg(true), bias_arg(true)},
      .lower =
          [](Lowering& n) {
            return layer_norm(n.b, "", n.in(), {n.real("eps"), n.flag("affine"), n.flag("bias")});
          },
      .examples = {{"layer_norm()\nlinear(4)", "--input B,6,16", "Each token has its own statistics."}},
  };
}

OpDef rms_norm_op() {
  return {
      .name = "rms_norm",
      .summary = "Scales the last axis to a root mean square of 1.",
      .description = "Computes `x / sqrt(mean(x^2) + eps) * weight` at each position.",
      .shape = kByLastAxis,
      .args = {eps_arg(1e-6), affine_arg(true),
               arg::flag("zero_centered", false, "Scale by `1 + weight`, as Gemma does.")},
      .validate =
          [](const Args& args) {
            if (args.flag("zero_centered") && !args.flag("affine")) {
              fail(Code::Argument, "`zero_centered` describes the weight, but affine=False leaves none");
            }
          },
      .lower =
          [](Lowering& n) {
            return rms_norm(
                n.b, "", n.in(),
                {.eps = n.real("eps"), .affine = n.flag("affine"), .zero_centered = n.flag("zero_centered")});
          },
      .examples = {{"rms_norm(eps=1e-5)\nlinear(50, bias=False)", "--input B,6,16", "The end of a Llama."}},
  };
}

OpDef batch_norm_op() {
  return {
      .name = "batch_norm",
      .summary = "Standardizes each channel by statistics from training.",
      .description =
          "Computes `(x - running_mean) / sqrt(running_var + eps) * weight + bias` along axis 1. The "
          "statistics are stored, but are not parameters.\n\n"
          "With `track_running_stats=False` it uses those of the batch at hand, so examples affect each "
          "other, and the whole batch must fit in memory.",
      .shape = kByChannel,
      .args = {eps_arg(1e-5),
               arg::real("momentum", "How fast training moves the statistics.").at_least(0).at_most(1).or_else(0.1),
               affine_arg(true), arg::flag("track_running_stats", true, "Whether statistics are stored."),
               channels_arg("num_features")},
      .lower =
          [](Lowering& n) {
            return batch_norm(
                n.b, "", n.in(),
                {.eps = n.real("eps"), .affine = n.flag("affine"), .running = n.flag("track_running_stats")});
          },
      .examples = {{"conv(8, policy=\"same3\", bias=False)\nbatch_norm()\nrelu()", "--input B,3,8,8",
                    "The norm's shift makes a bias needless."}},
  };
}

OpDef group_norm_op() {
  return {
      .name = "group_norm",
      .summary = "Standardizes groups of channels in each example.",
      .description =
          "Each group's mean and variance cover its channels at all positions. `weight` and `bias` then "
          "apply to each channel.",
      .shape = kByChannel,
      .shape_note = "`num_groups` divides C.",
      .args = {arg::extent("num_groups", "How many groups.").positional(), channels_arg("num_channels"), eps_arg(1e-5),
               affine_arg(true)},
      .rule = [](Rule& r) { r.divisible(r.in()[1], "num_groups"); },
      .lower = [](Lowering& n) { return group_norm(n.b, "", n.in(), n.integer("num_groups"), style_of(n)); },
      .examples = {{"conv(12, policy=\"same3\")\ngroup_norm(3)", "--input B,3,8,8", "Three groups of four channels."}},
  };
}

OpDef instance_norm_op() {
  return {
      .name = "instance_norm",
      .summary = "Standardizes each channel of each example.",
      .description = "The same as `group_norm` with a group for each channel, but by default nothing is learned.",
      .shape = kByChannel,
      .shape_note = "The rank is 3 or more.",
      .args = {eps_arg(1e-5), affine_arg(false), channels_arg("num_features")},
      .rule =
          [](Rule& r) {
            r.allow_ranks(r.in(), {3, 4, 5}, "for a vector of features, use layer_norm()");
          },
      .lower = [](Lowering& n) { return group_norm(n.b, "", n.in(), n.out(1), style_of(n)); },
      .examples = {{"conv(8, policy=\"same3\")\ninstance_norm(affine=True)", "--input B,3,8,8",
                    "As in style transfer."}},
  };
}

OpDef l2_norm_op() {
  return {
      .name = "l2_norm",
      .summary = "Scales vectors to unit length.",
      .description = "Computes `x / max(length, eps)` along one axis, so a zero vector stays zero.",
      .args = {dim_arg(), eps_arg(1e-6)},
      .rule = check_dim,
      .lower =
          [](Lowering& n) { return n.b.normalize(prim::Normalize::L2, n.in(), {axis_of(n, "dim")}, n.real("eps")); },
      .examples = {{"pool_tokens()\nl2_norm()", "--input B,6,16",
                    "A sentence's embedding, ready for cosine similarity."}},
  };
}

Value lower_grn(Lowering& n) {
  const Value x = n.in();
  const Value gamma = n.b.parameter("gamma", {1, n.out(1), 1, 1}, Initializer::zeros());
  const Value beta = n.b.parameter("beta", {1, n.out(1), 1, 1}, Initializer::zeros());
  const Value length = n.b.map(Function::Sqrt, n.b.reduce(prim::Reduce::Sum, x * x, {2, 3}) + n.real("eps"));
  const Value response = length / (n.b.reduce(prim::Reduce::Mean, length, {1}) + n.real("eps"));
  return x * (response * gamma + 1) + beta;
}

OpDef grn_op() {
  return {
      .name = "grn",
      .summary = "ConvNeXt V2's global response normalization.",
      .description =
          "A channel's response is its length over all positions, divided by the channels' mean length. "
          "The result is `x + gamma * x * response + beta`. A fresh one changes nothing.",
      .shape = "x[B, C, H, W] -> out[B, C, H, W]",
      .args = {eps_arg(1e-6)},
      .lower = lower_grn,
      .examples = {{"conv(16, kernel_size=1)\ngelu()\ngrn()", "--input B,4,6,6", "After a block's expansion."}},
  };
}

/// Applies the parts of `values` [B, k * C] at `scale_part` and `shift_part` to an image or a sequence.
Value modulate(Builder& b, Value x, Value values, Index scale_part, Index shift_part, double eps) {
  const bool image = x.rank() == 4;
  const Index width = x.extent(image ? 1 : 2);
  const Shape shape = image ? Shape{x.extent(0), width, 1, 1} : Shape{x.extent(0), 1, width};
  const Value scale = b.reshape(b.slice(values, 1, scale_part * width, width), shape) + 1;
  const Value shift = b.reshape(b.slice(values, 1, shift_part * width, width), shape);
  const NormStyle plain{.eps = eps, .affine = false};
  return (image ? group_norm(b, "", x, width, plain) : layer_norm(b, "", x, plain)) * scale + shift;
}

void adaptive_norm_rule(Rule& r) {
  r.set_rank(r.in(1), 2);
  r.same_shape(r.in(), r.out());
  r.allow_ranks(r.in(), {3, 4});
  r.affine(r.in(1)[1], 2, r.in()[r.rank(r.in()) == 3 ? 2 : 1]);
  r.same_shape(r.in(), r.out());  // Passes on the channels, if `params` has just settled them.
}

OpDef adaptive_norm_op() {
  return {
      .name = "adaptive_norm",
      .summary = "Standardizes, then scales and shifts by a second input.",
      .description =
          "`params` holds a scale for each channel, then a shift. The result is `norm(x) * (1 + scale) + "
          "shift`, where `norm` is an instance norm for an image and a layer norm for a sequence.",
      .shape = "x, params -> out",
      .shape_note = "x and out are [B, C, H, W] or [B, T, C], and params is [B, 2*C].",
      .args = {eps_arg(1e-5)},
      .rule = adaptive_norm_rule,
      .lower = [](Lowering& n) { return modulate(n.b, n.in(), n.in(1), 0, 1, n.real("eps")); },
      .examples = {{"adaptive_norm(image, linear(style))", "--input image=B,8,6,6 --input style=B,5",
                    "The style's projection takes its width from the image."}},
  };
}

/// As in HNDL, the gate's shape follows from the input's, but never settles it.
void adaln_zero_rule(Rule& r) {
  if (!r.flag("gate")) return;
  r.set_rank(r.out(1), 3);
  for (const int axis : {1, 2}) {
    if (const auto extent = r.known(r.in()[axis])) r.set(r.out(1)[axis], *extent, r.in()[axis]);
  }
}

std::vector<Value> lower_adaln_zero(Lowering& n) {
  const Index width = n.out(2);
  const Index parts = n.flag("gate") ? 3 : 2;
  const Value weight = n.b.parameter("modulation.weight", {parts * width, n.in(1).extent(1)}, Initializer::zeros());
  const Value bias = n.b.parameter("modulation.bias", {parts * width}, Initializer::zeros());
  const Value condition = activate("silu", n.in(1));
  const Value values = n.b.matmul(condition, n.b.transpose(weight)) + bias;
  const Value out = modulate(n.b, n.in(), values, 1, 0, n.real("eps"));
  if (!n.flag("gate")) return {out};
  return {out, n.b.broadcast(n.b.unsqueeze(n.b.slice(values, 1, 2 * width, width), 1), n.out())};
}

OpDef adaln_zero_op() {
  return {
      .name = "adaln_zero",
      .summary = "A diffusion transformer's conditioned layer norm.",
      .description =
          "`modulation(silu(cond))` gives a shift, a scale and a gate. `out` is `layer_norm(x) * (1 + scale) "
          "+ shift`, and `gate` repeats the gate at each position. Fresh weights are zero.",
      .shape = "x[B, T, D], cond[B, D_cond] -> out[B, T, D], gate",
      .shape_note = "gate has the shape of x.",
      .args = {eps_arg(1e-6), arg::flag("gate", true, "Whether there is a second result, `gate`.")},
      .output_count = [](const Args& args) -> Index { return args.flag("gate") ? 2 : 1; },
      .rule = adaln_zero_rule,
      .lower_many = lower_adaln_zero,
      .examples = {{"h, gate = adaln_zero(x, time)\nadd(x, mul(gate, attention(h, 2)))",
                    "--input x=B,6,16 --input time=B,8", "The attention half of a DiT block."}},
  };
}

}  // namespace

Family normalization_family() {
  return {layer_norm_op, rms_norm_op, batch_norm_op,    group_norm_op, instance_norm_op,
          l2_norm_op,    grn_op,      adaptive_norm_op, adaln_zero_op};
}

}  // namespace netc::ops
