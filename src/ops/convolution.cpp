#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/affine.h"

namespace netc::ops {
namespace {

constexpr std::string_view kImages = "x[B, C_in, H_in, W_in] -> out[B, C_out, H_out, W_out]";

/// Which of the four convolutions a call is. Their arguments tell them apart.
struct Form {
  bool transposed;
  bool planar;
  bool causal;
  bool channels_last;

  explicit Form(const Args& args)
      : transposed(args.declares("output_padding")),
        planar(!args.declares("causal")),
        causal(!planar && args.flag("causal")),
        channels_last(!planar && args.flag("channels_last")) {}

  /// Side 0 is the height, and side 1 the width. A signal has only a width, and `neutral` stands in for its height.
  [[nodiscard]] int first_side() const { return planar ? 0 : 1; }
  [[nodiscard]] prim::Pair sides(const Args& args, std::string_view name, Index neutral = 1) const {
    return planar ? args.pair(name) : prim::Pair{neutral, args.integer(name)};
  }
};

std::vector<Arg> convolution_args(int dimensions, bool transposed) {
  const auto size = [&](std::string_view name, std::string_view help) {
    return (dimensions == 2 ? arg::pair(name, help) : arg::integer(name, help)).at_least(1).at_most(kMaxExtent);
  };
  const auto channels = [&](std::string_view name, std::string_view help, bool first_axis) {
    return arg::extent(name, help).inferable("weight", -dimensions - (first_axis ? 2 : 1), first_axis ? "" : "groups");
  };
  const Arg kernel = size("kernel_size", "Size of the filter.");
  std::vector<Arg> args{
      channels("out_channels", "Channels of the result.", !transposed).positional(),
      channels("in_channels", "Channels of the input.", transposed),
      dimensions == 1 ? kernel.positional() : kernel,
      size("stride", transposed ? "Step in the result for each step in the input." : "Step between windows.")
          .or_else(1),
      size("padding", transposed ? "Positions cut from each end." : "Zeros added at each end.").at_least(0).or_else(0),
      size("dilation", "Step between the filter's taps.").or_else(1)};
  if (transposed) args.push_back(size("output_padding", "Positions added at the far end.").at_least(0).or_else(0));
  args.push_back(
      arg::extent("groups", "Splits the channels into sets that do not mix.").or_words("depthwise").or_else(1));
  args.push_back(bias_arg(true));
  args.push_back(spectral_norm_arg());
  if (dimensions == 1) {
    args.push_back(arg::flag("causal", false, "No result depends on a later input."));
    args.push_back(arg::flag("channels_last", false, "Both tensors are `[B, L, C]`."));
  }
  return args;
}

Policy same3() { return {"same3", {{"kernel_size", 3}, {"stride", 1}, {"padding", 1}, {"dilation", 1}}}; }

Policy resize_by_two(bool transposed) {
  Policy policy{transposed ? "up2" : "down2",
                {{"kernel_size", 4}, {"stride", 2}, {"padding", 1}, {"dilation", 1}, {"groups", 1}}};
  if (transposed) policy.settings.push_back({"output_padding", 0});
  return policy;
}

void validate_convolution(const Args& args) {
  const Form form(args);
  for (int side = form.first_side(); form.transposed && side < 2; ++side) {
    const Index extra = form.sides(args, "output_padding")[side];
    if (extra >= form.sides(args, "stride")[side] && extra >= form.sides(args, "dilation")[side]) {
      fail(Code::Argument, "output_padding={} must be less than the stride or the dilation", extra);
    }
  }
  if (form.causal && args.integer("padding") != 0) {
    fail(Code::Argument, "a causal convolution pads itself: remove padding={}", args.integer("padding"));
  }
}

void bind_channels(Rule& r, Dim in, Dim out) {
  if (r.is("groups", "depthwise")) r.equal(in, out);
  r.bind("in_channels", in);
  r.bind("out_channels", out);
}

void relate_channels(Rule& r, Dim in, Dim out) {
  bind_channels(r, in, out);
  if (r.is("groups", "depthwise")) {
    bind_channels(r, in, out);  // Either argument now settles the other.
    const auto channels = r.known(in);
    if (!channels) return;
    r.settle("groups", *channels);
  }
  r.divisible(in, "groups");
  r.divisible(out, "groups");
}

void convolution_rule(Rule& r) {
  const Form form(r);
  for (const Slot slot : r.ports()) r.set_rank(slot, form.planar ? 4 : 3);
  const int channel_axis = form.channels_last ? 2 : 1;
  relate_channels(r, r.in()[channel_axis], r.out()[channel_axis]);
  for (int side = form.first_side(); side < 2; ++side) {
    const int axis = form.channels_last ? 1 : side - 2;
    const Dim in = r.in()[axis];
    const Dim out = r.out()[axis];
    const Index kernel = form.sides(r, "kernel_size")[side];
    const Index stride = form.sides(r, "stride")[side];
    const Index dilation = form.sides(r, "dilation")[side];
    const Index padding = 2 * form.sides(r, "padding")[side];
    const Index reach = dilation * (kernel - 1);
    if (form.transposed) {
      r.affine(out, stride, in, form.causal ? 0 : reach + 1 - stride - padding + form.sides(r, "output_padding")[side]);
    } else {
      r.window(out, in, {kernel, stride, form.causal ? reach : padding, dilation});
    }
    if (r.policy() == "down2") r.affine(in, 2, out);
  }
}

Value lower_convolution(Lowering& n) {
  const Form form(n);
  const prim::Pair sides = form.sides(n, "kernel_size");
  prim::Conv conv{form.sides(n, "stride"),   form.sides(n, "padding", 0),
                  form.sides(n, "dilation"), n.integer("groups"),
                  form.transposed,           form.causal};
  if (form.causal && !form.transposed) conv.padding[1] = conv.dilation[1] * (sides[1] - 1);
  const auto channels_first = [&](Value x) { return form.channels_last ? n.b.transpose(x) : x; };
  const Shape result = form.channels_last ? Shape{n.out(0), n.out(2), n.out(1)} : n.out();
  return channels_first(convolution(n.b, "", channels_first(n.in()), conv,
                                    {sides.begin() + form.first_side(), sides.end()}, result,
                                    {.bias = n.flag("bias"), .spectral_norm = n.flag("spectral_norm")}));
}

OpDef conv_op() {
  return {
      .name = "conv",
      .plan_name = "conv2d",
      .summary = "2-D convolution.",
      .description =
          "Slides a learned filter over an image, as PyTorch's `Conv2d` does. `weight` is `[out_channels, "
          "in_channels / groups, height, width]`. `groups=\"depthwise\"` gives each channel its own filter.\n\n"
          "`kernel_size` must be given by name, or by a policy: `same3` keeps the size, and `down2` "
          "halves an even one.",
      .shape = kImages,
      .shape_note = "out = (in + 2 * padding - dilation * (kernel_size - 1) - 1) // stride + 1 on both axes.",
      .args = convolution_args(2, /*transposed=*/false),
      .policies = {resize_by_two(/*transposed=*/false), same3()},
      .validate = validate_convolution,
      .rule = convolution_rule,
      .lower = lower_convolution,
      .examples = {{"conv(16, policy=\"same3\")\nrelu()\nconv(32, policy=\"down2\")", "--input B,3,12,12",
                    "Policies name the usual geometries."},
                   {"conv(kernel_size=5, padding=2, groups=\"depthwise\")\nconv(24, kernel_size=1)", "--input B,8,9,9",
                    "A depthwise-separable pair."}},
  };
}

OpDef conv1d_op() {
  return {
      .name = "conv1d",
      .summary = "1-D convolution.",
      .description =
          "Slides a learned filter along a signal, as PyTorch's `Conv1d` does. `weight` is `[out_channels, "
          "in_channels / groups, kernel_size]`. A causal convolution pads only the start.",
      .shape = "x -> out",
      .shape_note = "Both are [B, C, L]. L follows conv's formula; if causal, out = ceil(in / stride).",
      .args = convolution_args(1, /*transposed=*/false),
      .policies = {same3()},
      .validate = validate_convolution,
      .rule = convolution_rule,
      .lower = lower_convolution,
      .examples = {{"conv1d(8, 5, stride=2, padding=2)", "--input B,1,40", "Halves a waveform's length."},
                   {"conv1d(16, 3, dilation=2, causal=True, channels_last=True)", "--input B,20,6",
                    "On a sequence of tokens, without looking ahead."}},
  };
}

OpDef deconv_op() {
  return {
      .name = "deconv",
      .plan_name = "conv_transpose2d",
      .summary = "2-D transposed convolution.",
      .description =
          "Each input position stamps the filter onto a larger image, as in PyTorch's `ConvTranspose2d`. "
          "`weight` is `[in_channels, out_channels / groups, height, width]`. The policy `up2` doubles the size.",
      .shape = kImages,
      .shape_note = "out = (in - 1) * stride - 2 * padding + dilation * (kernel_size - 1) + output_padding + 1.",
      .args = convolution_args(2, /*transposed=*/true),
      .policies = {resize_by_two(/*transposed=*/true)},
      .validate = validate_convolution,
      .rule = convolution_rule,
      .lower = lower_convolution,
      .examples = {{"linear()\nreshape(16)\ndeconv(8, policy=\"up2\")\nrelu()\ndeconv(policy=\"up2\")",
                    "--input B,10 --output B,3,12,12", "The output's size settles every shape before it."}},
  };
}

OpDef deconv1d_op() {
  return {
      .name = "deconv1d",
      .plan_name = "conv_transpose1d",
      .summary = "1-D transposed convolution.",
      .description =
          "Lengthens a signal, as PyTorch's `ConvTranspose1d` does. `weight` is `[in_channels, out_channels "
          "/ groups, kernel_size]`. A causal one drops the end of its result.",
      .shape = "x[B, C_in, L_in] -> out[B, C_out, L_out]",
      .shape_note = "L follows deconv's formula; if causal, out = in * stride.",
      .args = convolution_args(1, /*transposed=*/true),
      .policies = {resize_by_two(/*transposed=*/true)},
      .validate = validate_convolution,
      .rule = convolution_rule,
      .lower = lower_convolution,
      .examples = {{"deconv1d(4, 8, stride=4, causal=True)", "--input B,16,10", "A vocoder's upsampling step."}},
  };
}

}  // namespace

Family convolution_family() { return {conv_op, conv1d_op, deconv_op, deconv1d_op}; }

}  // namespace netc::ops
