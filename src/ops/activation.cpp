#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/affine.h"
#include "ops/layers/feed_forward.h"

namespace netc::ops {
namespace {

template <Function kFunction>
Value plain(Lowering& n) {
  return n.b.map(kFunction, n.in());
}

Value unchanged(Lowering& n) { return n.in(); }

/// With nothing to say otherwise, HNDL takes these operators' input for a sequence.
void assume_rank_three(Rule& r) { r.same_rank(3); }

OpDef relu_op() {
  return {
      .name = "relu",
      .summary = "Rectified linear unit, max(x, 0).",
      .description = "Negative elements become zero. The others, and NaN, pass through.",
      .lower = [](Lowering& n) { return activate("relu", n.in()); },
      .examples = {{"linear(32)\nrelu()\nlinear(4)", "--input B,10", "The hidden layer of a perceptron."}},
  };
}

OpDef leaky_relu_op() {
  return {
      .name = "leaky_relu",
      .summary = "ReLU with a slope below zero.",
      .description = "Gives `x` from zero up, and `negative_slope * x` below.",
      .args = {arg::real("negative_slope", "Slope below zero.").or_else(0.01).positional()},
      .lower = [](Lowering& n) { return n.b.map(Function::LeakyRelu, n.in(), n.real("negative_slope")); },
      .examples = {{"conv(8, policy=\"down2\")\nleaky_relu(0.2)", "--input B,3,8,8", "A discriminator's first stage."}},
  };
}

OpDef elu_op() {
  return {
      .name = "elu",
      .summary = "Exponential linear unit.",
      .description = "Gives `x` from zero up, and `alpha * (exp(x) - 1)` below.",
      .args = {arg::real("alpha", "Very negative inputs tend to `-alpha`.").or_else(1).positional()},
      .lower = [](Lowering& n) { return n.b.map(Function::Elu, n.in(), n.real("alpha")); },
      .examples = {{"conv1d(8, 3)\nelu()", "--input B,2,16", "Common in audio codecs."}},
  };
}

OpDef gelu_op() {
  return {
      .name = "gelu",
      .summary = "Gaussian error linear unit.",
      .description =
          "Multiplies `x` by the normal distribution's cumulative function at `x`. The two forms differ by "
          "up to 5e-4, so use the one that the weights were trained with.",
      .args = {arg::choice("approximate", "none tanh", "The exact form, or GPT-2's.").positional()},
      .lower = [](Lowering& n) { return activate(n.is("approximate", "tanh") ? "gelu_tanh" : "gelu", n.in()); },
      .examples = {{"linear(48)\ngelu(\"tanh\")\nlinear(12)", "--input B,5,12",
                    "GPT-2's feed-forward layer, spelt out."}},
  };
}

OpDef quick_gelu_op() {
  return {
      .name = "quick_gelu",
      .summary = "CLIP's approximation of GELU.",
      .description = "Computes `x * sigmoid(1.702 * x)`.",
      .lower = [](Lowering& n) { return activate("quick_gelu", n.in()); },
      .examples = {{"linear(48)\nquick_gelu()\nlinear(12)", "--input B,5,12", "CLIP's feed-forward layer, spelt out."}},
  };
}

OpDef silu_op() {
  return {
      .name = "silu",
      .summary = "Smooth ReLU, x * sigmoid(x).",
      .description =
          "Also called swish. It follows `x` for large inputs, tends to zero for very negative ones, and "
          "dips to -0.278 between.",
      .lower = [](Lowering& n) { return activate("silu", n.in()); },
      .examples = {{"linear(40)\nsilu()\nlinear()", "--input B,16 --output B,2", "Between two dense layers."},
                   {"group_norm(2)\nsilu()\nconv(12, policy=\"same3\")", "--input B,6,10,10",
                    "Half of a diffusion block."}},
  };
}

OpDef mish_op() {
  return {
      .name = "mish",
      .summary = "Smooth ReLU, x * tanh(softplus(x)).",
      .description = "Much like `silu`, with a dip to -0.309.",
      .lower = plain<Function::Mish>,
      .examples = {{"conv(8, policy=\"same3\")\nmish()", "--input B,3,8,8", "As in YOLOv4."}},
  };
}

OpDef hardswish_op() {
  return {
      .name = "hardswish",
      .summary = "Piecewise approximation of silu.",
      .description = "Computes `x * clamp(x + 3, 0, 6) / 6`.",
      .lower = plain<Function::HardSwish>,
      .examples = {{"conv(16, kernel_size=1)\nhardswish()", "--input B,4,8,8", "As in MobileNetV3."}},
  };
}

OpDef softplus_op() {
  return {
      .name = "softplus",
      .summary = "Smooth and positive ReLU.",
      .description =
          "Computes `log(1 + exp(beta * x)) / beta`, without overflow, and keeping its relative accuracy "
          "on very negative inputs.",
      .args = {arg::real("beta", "The larger, the sharper the bend.").above(0).or_else(1).positional(),
               arg::real("threshold", "Where `beta * x` is above this, the result is `x`.").above(0).or_else(20)},
      .lower = [](Lowering& n) { return n.b.map(Function::Softplus, n.in(), n.real("beta"), n.real("threshold")); },
      .examples = {{"linear(4)\nsoftplus()", "--input B,16", "Predicts standard deviations, which must be positive."}},
  };
}

OpDef sigmoid_op() {
  return {
      .name = "sigmoid",
      .summary = "Logistic function, into (0, 1).",
      .description = "Computes `1 / (1 + exp(-x))`.",
      .lower = plain<Function::Sigmoid>,
      .examples = {{"linear(1)\nsigmoid()", "--input B,16", "Logistic regression."}},
  };
}

OpDef tanh_op() {
  return {
      .name = "tanh",
      .summary = "Hyperbolic tangent, into (-1, 1).",
      .description = "Close to `x` near zero, and flat beyond about 3 either way.",
      .lower = plain<Function::Tanh>,
      .examples = {{"deconv(3, policy=\"up2\")\ntanh()", "--input B,8,4,4", "Bounds a generator's pixels."}},
  };
}

OpDef softmax_op() {
  return {
      .name = "softmax",
      .summary = "Turns scores into probabilities along one axis.",
      .description = "Computes `exp(x) / sum(exp(x))`. The largest score is subtracted first, so none overflows.",
      .args = {dim_arg()},
      .rule = check_dim,
      .lower = [](Lowering& n) { return n.b.normalize(prim::Normalize::Softmax, n.in(), {axis_of(n, "dim")}); },
      .examples = {{"linear(5)\nsoftmax()", "--input B,16", "Class probabilities."},
                   {"conv(4, kernel_size=1)\nsoftmax(1)", "--input B,8,6,6", "Class probabilities at each pixel."}},
  };
}

Value lower_dy_tanh(Lowering& n) {
  Value x = n.b.map(Function::Tanh, n.in() * n.b.parameter("alpha", {}, Initializer::constant(n.real("init_alpha"))));
  if (!n.flag("affine")) return x;
  x = x * n.b.parameter("gamma", {n.out(-1)}, Initializer::ones());
  return x + n.b.parameter("beta", {n.out(-1)}, Initializer::zeros());
}

OpDef dy_tanh_op() {
  return {
      .name = "dy_tanh",
      .plan_name = "dynamic_tanh",
      .summary = "Learned tanh that stands in for a layer norm.",
      .description =
          "Computes `gamma * tanh(alpha * x) + beta`. `alpha` is one number, and the other two run along "
          "the last axis.",
      .shape = kByLastAxis,
      .shape_note = "The rank is 3 unless something has settled it.",
      .args = {arg::extent("dim", "Width of the last axis.").positional().binds("D").inferable("gamma", -1),
               arg::real("init_alpha", "A fresh `alpha`.").or_else(1),
               arg::flag("affine", true, "Whether to learn `gamma` and `beta`.")},
      .rule = assume_rank_three,
      .lower = lower_dy_tanh,
      .examples = {{"dy_tanh(init_alpha=0.5)\nattention(2)", "--input B,6,16", "In place of a norm before attention."}},
  };
}

void snake_rule(Rule& r) {
  const bool had_rank = r.rank(r.in()) != 0;
  const int rank = r.same_rank(3);
  const Index channels = size_or(r, "channels", r.integer("dim"));
  if (channels == 0) return;
  r.settle("channels", channels);
  const auto first = r.known(r.in()[1]);
  const auto last = r.known(r.in()[-1]);
  if (!had_rank || first == channels || last == channels) return;
  if (!first || rank == 2) {
    r.set(r.in()[1], channels);
    r.set(r.out()[1], channels);
  } else if (last) {
    r.reject(Code::Constraint, formatted("channels={} is neither axis 1 of the input nor its last", channels),
             {r.in()[1], r.in()[-1]});
  }
}

Value lower_snake(Lowering& n) {
  const Index channels = n.integer("channels");
  Value alpha =
      n.b.parameter("alpha", channels == 0 ? Shape{} : Shape{channels}, Initializer::constant(n.real("alpha")));
  if (channels == n.b.deciding_extent(n.in(), 1)) alpha = per_channel(alpha, n.in());
  const Value gain = n.b.scalar(1, n.b.dtype()) / (alpha + n.real("eps"));
  const Value wave = n.b.map(Function::Sin, n.in() * alpha);
  return wave * wave * gain + n.in();
}

OpDef snake_op() {
  return {
      .name = "snake",
      .summary = "Periodic activation, for waveforms.",
      .description = "Computes `x + sin(alpha * x)^2 / (alpha + eps)`, with a learned frequency `alpha`.",
      .shape_note = "`channels` is axis 1, or failing that the last. The rank is 3 unless something has settled it.",
      .args =
          {optional_size("channels", "Learn a frequency for each of this many channels. 0: one for all.").positional(),
           optional_size("dim", "Another name for `channels`."), arg::real("alpha", "A fresh frequency.").or_else(1),
           arg::real("eps", "Keeps the divisor away from zero.").above(0).or_else(1e-9)},
      .rule = snake_rule,
      .lower = lower_snake,
      .examples = {{"conv1d(8, 7, padding=3)\nsnake(8)", "--input B,1,32", "A frequency for each channel."}},
  };
}

OpDef identity_op() {
  return {
      .name = "identity",
      .summary = "Passes its input on.",
      .description = "It costs nothing. Use it to hold a place, or to name a tensor for `--dump`.",
      .lower = unchanged,
      .examples = {{"linear(8)\nidentity(name=\"features\")\nlinear(2)", "--input B,4",
                    "Names the hidden layer's result."}},
  };
}

OpDef dropout_op() {
  return {
      .name = "dropout",
      .summary = "Zeroes random elements in training.",
      .description = "netc computes what a trained network computes, so the input passes through unchanged.",
      .args = {arg::real("p", "The share of elements dropped.").at_least(0).below(1).or_else(0.1).positional()},
      .lower = unchanged,
      .examples = {{"dropout(0.5)\nlinear(10)", "--input B,32", "Before a classifier."}},
  };
}

OpDef drop_path_op() {
  return {
      .name = "drop_path",
      .plan_name = "stochastic_depth",
      .summary = "Zeroes a branch for random examples in training.",
      .description = "Also called stochastic depth. As with `dropout`, the input passes through unchanged.",
      .shape_note = "The rank is 3 unless something has settled it.",
      .args = {arg::real("drop_prob", "The share of examples dropped.").at_least(0).at_most(1).or_else(0).positional(),
               arg::flag("scale_by_keep", true, "Whether training scales up the examples that it keeps.")},
      .rule = assume_rank_three,
      .lower = unchanged,
      .examples = {{"feed_forward(32)\nadd(x, drop_path(0.1))", "--input B,6,8", "On a residual branch."}},
  };
}

}  // namespace

Family activation_family() {
  return {relu_op,    leaky_relu_op, elu_op,      gelu_op,    quick_gelu_op, silu_op,
          mish_op,    hardswish_op,  softplus_op, sigmoid_op, tanh_op,       softmax_op,
          dy_tanh_op, snake_op,      identity_op, dropout_op, drop_path_op};
}

}  // namespace netc::ops
