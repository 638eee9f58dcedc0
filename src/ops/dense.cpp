#include <cmath>
#include <string>

#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/affine.h"
#include "ops/layers/feed_forward.h"
#include "ops/layers/norms.h"

namespace netc::ops {
namespace {

constexpr std::string_view kNoImages = "Rank 4 is refused.";
constexpr double kMaxExperts = 65536;

Arg hidden_arg() { return arg::extent("hidden", "Width of the hidden layer.").positional(); }

Value lower_linear(Lowering& n) {
  const WeightStyle style{
      .bias = n.flag("bias"), .equalized = n.flag("equalized"), .spectral_norm = n.flag("spectral_norm")};
  return linear(n.b, "", n.in(), n.out(-1), style);
}

OpDef linear_op() {
  return {
      .name = "linear",
      .summary = "Affine map over the last axis.",
      .description =
          "Computes `x @ weight.T + bias` at every position. `weight` is `[out_features, in_features]`. "
          "Leave a width out to have it inferred from the neighbours, the ports or the weights.",
      .shape = "x[B, ..., D_in] -> out[B, ..., D_out]",
      .shape_note = kNoImages,
      .args = {arg::extent("out_features", "Width of the result.").positional().binds("D_out").inferable("weight", -2),
               arg::extent("in_features", "Width of the input.").binds("D_in").inferable("weight", -1), bias_arg(true),
               spectral_norm_arg(), equalized_arg()},
      .validate =
          [](const Args& args) {
            if (args.flag("equalized") && args.flag("spectral_norm")) {
              fail(Code::Argument, "`equalized` and `spectral_norm` both rescale the weight: choose one");
            }
          },
      .rule = reject_images,
      .lower = lower_linear,
      .examples = {{"linear(64)\nrelu()\nlinear()", "--input B,20 --output B,3",
                    "The output port settles the last width."},
                   {"linear(12, bias=False)", "--input B,5,8", "Each position of a sequence is mapped alike."}},
  };
}

Value lower_feed_forward(Lowering& n) {
  const WeightStyle style{.bias = n.flag("bias"), .equalized = n.flag("equalized")};
  return feed_forward(n.b, "", n.in(),
                      {.hidden = n.integer("hidden"), .activation = n.text("activation"), .style = style});
}

OpDef feed_forward_op() {
  return {
      .name = "feed_forward",
      .summary = "Two linear layers with an activation between them.",
      .description = "Computes `down(activation(up(x)))`, as in a transformer. It has no norm and no residual.",
      .shape = kByLastAxis,
      .shape_note = kNoImages,
      .args = {hidden_arg(), activation_arg(), dropout_arg(), bias_arg(true), equalized_arg()},
      .rule = reject_images,
      .lower = lower_feed_forward,
      .examples = {{"h = layer_norm()\nadd(x, feed_forward(h, 96))", "--input B,10,24", "A pre-norm residual branch."}},
  };
}

Value lower_swiglu(Lowering& n) {
  const WeightStyle style{.bias = n.flag("bias")};
  return feed_forward(n.b, "", n.in(),
                      {.hidden = n.integer("hidden"), .activation = "silu", .gated = true, .style = style});
}

OpDef swiglu_op() {
  return {
      .name = "swiglu",
      .summary = "Feed-forward layer with a SiLU gate.",
      .description = "Computes `down(silu(gate(x)) * up(x))`, as in Llama.",
      .shape = kByLastAxis,
      .shape_note = kNoImages,
      .args = {hidden_arg(), bias_arg(false)},
      .rule = reject_images,
      .lower = lower_swiglu,
      .examples = {{"rms_norm()\nswiglu(64)", "--input B,10,24", "Three matrices, and by default no biases."}},
  };
}

Value lower_moe(Lowering& n) {
  const bool gated = n.is("expert_kind", "swiglu");
  const Index hidden = n.integer("hidden");
  const Value logits = linear(n.b, "router", n.in(), n.integer("experts"), {.bias = false});
  std::vector<Value> weights;
  const auto add_layer = [&](std::string_view name, const Shape& shape) {
    const Affine affine = declare_affine(n.b, name, shape, {n.flag("bias")});
    weights.push_back(affine.weight);
    if (affine.bias) weights.push_back(affine.bias);
  };
  for (Index expert = 0; expert < n.integer("experts"); ++expert) {
    const auto scope = n.b.scope("experts." + std::to_string(expert));
    add_layer("up", {hidden, n.out(-1)});
    add_layer("down", {n.out(-1), hidden});
    if (gated) add_layer("gate", {hidden, n.out(-1)});
  }
  const prim::Route route{.top_k = n.integer("top_k"),
                          .sigmoid = n.is("scoring", "sigmoid"),
                          .activation = activation_named(gated ? "silu" : std::string_view(n.text("activation"))),
                          .gated = gated,
                          .biased = n.flag("bias")};
  return n.b.route(route, n.in(), logits, weights) * n.real("routed_scaling_factor");
}

OpDef moe_op() {
  return {
      .name = "moe",
      .summary = "Mixture of feed-forward experts, a few for each position.",
      .description =
          "`router` scores the experts at each position. The best `top_k` run, and their results are "
          "averaged by their scores. Of equal scores the earlier expert wins, which PyTorch leaves open. "
          "Only the chosen experts count towards the multiply-accumulates.",
      .shape = kByLastAxis,
      .shape_note = kNoImages,
      .args = {arg::extent("experts", "How many experts there are.").at_most(kMaxExperts).positional(), hidden_arg(),
               arg::extent("top_k", "How many run at each position.").or_else(2).positional(), activation_arg(),
               arg::choice("expert_kind", "mlp swiglu", "Experts are `feed_forward` layers, or `swiglu` ones."),
               bias_arg(true),
               arg::choice("scoring", "softmax sigmoid", "How the chosen logits become shares that sum to 1."),
               arg::real("routed_scaling_factor", "Multiplies the result.").above(0).or_else(1)},
      .other_positional_order = "experts top_k hidden",
      .validate =
          [](const Args& args) {
            if (args.integer("top_k") <= args.integer("experts")) return;
            fail(Code::Argument, "top_k={} is more than experts={}", args.integer("top_k"), args.integer("experts"));
          },
      .rule = reject_images,
      .lower = lower_moe,
      .examples = {{"moe(4, 48)", "--input B,6,16", "Two of four experts run at each position."},
                   {R"(moe(8, 1, 32, expert_kind="swiglu", bias=False))", "--input B,16",
                    "One gated expert of eight."}},
  };
}

Value lower_hopfield(Lowering& n) {
  const Value stored = n.b.parameter("stored", {n.integer("patterns"), n.out(-1)},
                                     Initializer::normal(1 / std::sqrt(static_cast<double>(n.out(-1)))));
  const Value keys = n.b.transpose(stored);
  Value x = n.flag("normalize") ? layer_norm(n.b, "", n.in(), {.affine = false}) : n.in();
  for (Index step = 0; step < n.integer("steps"); ++step) {
    x = n.b.matmul(n.b.normalize(prim::Normalize::Softmax, n.b.matmul(x, keys) * n.real("beta"), {-1}), stored);
  }
  return x;
}

OpDef hopfield_op() {
  return {
      .name = "hopfield",
      .summary = "Recalls a blend of learned patterns.",
      .description =
          "Each step replaces `x` by `softmax(beta * x @ stored.T) @ stored`, the update of a modern "
          "Hopfield network. `stored` is `[patterns, D]`.",
      .shape = kByLastAxis,
      .shape_note = kNoImages,
      .args = {arg::extent("patterns", "How many patterns are stored.").positional(),
               arg::real("beta", "Inverse temperature: the larger, the nearer to one pattern.").above(0).or_else(1),
               arg::extent("steps", "How many updates to make.").at_most(1024).or_else(1),
               arg::flag("normalize", true, "Standardize the input first.")},
      .rule = reject_images,
      .lower = lower_hopfield,
      .examples = {{"hopfield(10, beta=4, steps=2)", "--input B,24", "The steps share their patterns."}},
  };
}

}  // namespace

Family dense_family() { return {linear_op, feed_forward_op, swiglu_op, moe_op, hopfield_op}; }

}  // namespace netc::ops
