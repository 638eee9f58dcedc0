#include "ops/common.h"
#include "ops/families.h"

namespace netc::ops {
namespace {

constexpr std::string_view kSameShapes = "a[B, ...], b[B, ...] -> out[B, ...]";
constexpr std::string_view kBroadcasting = "The ranks are equal. On each axis the extents are equal, or one is 1.";

Value lower_add(Lowering& n) { return n.in(0) + n.in(1); }
Value lower_multiply(Lowering& n) { return n.in(0) * n.in(1); }
void broadcast_rule(Rule& r) { r.broadcast(r.out(), r.in(0), r.in(1)); }

OpDef add_op() {
  return {
      .name = "add",
      .summary = "Sum of two tensors of one shape.",
      .description = "Either input settles the other's shape. To stretch an axis of 1, use `broadcast_add`.",
      .shape = kSameShapes,
      .lower = lower_add,
      .examples = {{"linear(32)\nrelu()\nadd(x, linear())", "--input B,12",
                    "The residual sum settles the last width."}},
  };
}

OpDef sub_op() {
  return {
      .name = "sub",
      .summary = "Difference of two tensors of one shape.",
      .description = "Computes `a - b` for each element.",
      .shape = kSameShapes,
      .lower = [](Lowering& n) { return n.in(0) - n.in(1); },
      .examples = {{"sub(x, conv(policy=\"same3\"))", "--input B,3,8,8", "Removes the noise that a layer predicts."}},
  };
}

OpDef mul_op() {
  return {
      .name = "mul",
      .summary = "Elementwise product of two tensors of one shape.",
      .description = "Either input settles the other's shape. To stretch an axis of 1, use `broadcast_mul`.",
      .shape = kSameShapes,
      .lower = lower_multiply,
      .examples = {{"value, gate = chunk(linear(24), 2)\nmul(value, sigmoid(gate))", "--input B,8",
                    "A gated linear unit."}},
  };
}

OpDef broadcast_add_op() {
  return {
      .name = "broadcast_add",
      .summary = "Sum that stretches axes of 1.",
      .description = "Unlike NumPy, it adds no axes: `reshape` the smaller input to the same rank first.",
      .shape = "a, b -> out",
      .shape_note = kBroadcasting,
      .rule = broadcast_rule,
      .lower = lower_add,
      .examples = {{"linear(time, 8)\nbroadcast_add(image, reshape(8, 1, 1))", "--input image=B,8,6,6 --input time=B,4",
                    "Adds a conditioning vector at every pixel."}},
  };
}

OpDef broadcast_mul_op() {
  return {
      .name = "broadcast_mul",
      .summary = "Elementwise product that stretches axes of 1.",
      .description = "Unlike NumPy, it adds no axes: `reshape` the smaller input to the same rank first.",
      .shape = "a, b -> out",
      .shape_note = kBroadcasting,
      .rule = broadcast_rule,
      .lower = lower_multiply,
      .examples = {{"adaptive_avg_pool(1)\nconv(8, kernel_size=1)\nbroadcast_mul(x, sigmoid())", "--input B,8,6,6",
                    "Gates each channel, as squeeze-and-excitation does."}},
  };
}

/// As in HNDL, the neighbours have one sweep in which to settle the rank.
void matmul_rule(Rule& r) { r.same_rank(r.first_visit() ? 0 : 3); }

OpDef matmul_op() {
  return {
      .name = "matmul",
      .summary = "Matrix product of two tensors.",
      .description = "Multiplies the matrices in the last two axes. The axes before them must be equal.",
      .shape = "a[B, ..., N, K], b[B, ..., K, M] -> out[B, ..., N, M]",
      .shape_note = "The rank is 3 unless something has settled it.",
      .rule = matmul_rule,
      .lower = [](Lowering& n) { return n.b.matmul(n.in(0), n.in(1)); },
      .examples = {{"matmul(x, transpose(1, 2))", "--input B,5,8", "The dot product of each pair of tokens."}},
  };
}

OpDef scale_op() {
  return {
      .name = "scale",
      .summary = "Multiplies by a fixed number.",
      .description = "For a number that training may change, use `learned_scale`.",
      .args = {arg::real("factor", "The number.").positional()},
      .lower = [](Lowering& n) { return n.in() * n.real("factor"); },
      .examples = {{"scale(0.5)\nsoftmax()", "--input B,10", "A softmax at a temperature of 2."}},
  };
}

OpDef learned_scale_op() {
  return {
      .name = "learned_scale",
      .summary = "Multiplies by one learned number.",
      .description = "The number is the parameter `gamma`. At zero, it switches a fresh residual branch off.",
      .args = {arg::real("init_value", "A fresh `gamma`.").or_else(0)},
      .lower =
          [](Lowering& n) { return n.in() * n.b.parameter("gamma", {1}, Initializer::constant(n.real("init_value"))); },
      .examples = {{"feed_forward(32)\nadd(x, learned_scale())", "--input B,8", "A ReZero block."}},
  };
}

OpDef clamp_op() {
  return {
      .name = "clamp",
      .summary = "Limits each element to an interval.",
      .description = "Elements beyond a bound become that bound. NaN stays NaN.",
      .args = {arg::real("min", "The lower bound.").positional(), arg::real("max", "The upper bound.").positional()},
      .validate =
          [](const Args& args) {
            if (args.real("min") <= args.real("max")) return;
            fail(Code::Argument, "min={} is above max={}", args.real("min"), args.real("max"));
          },
      .lower = [](Lowering& n) { return n.b.map(Function::Clamp, n.in(), n.real("min"), n.real("max")); },
      .examples = {{"conv(8, kernel_size=1)\nclamp(0, 6)", "--input B,4,6,6", "MobileNet's ReLU6."}},
  };
}

void constant_rule(Rule& r) {
  const Shape shape = r.integers("shape");
  if (!shape.empty()) r.set_rank(r.out(), std::ssize(shape) + 1);
  for (Index axis = 0; axis < std::ssize(shape); ++axis) r.set(r.out()[axis + 1], shape[axis]);
  settle_shape(r);
}

OpDef constant_op() {
  return {
      .name = "constant",
      .summary = "A tensor that holds one number throughout.",
      .description = "The input gives only the batch size. Without a shape, it takes the one that its consumer needs.",
      .shape = "x[B, ...]:any -> out",
      .shape_note = "out is [B, *shape].",
      .args =
          {arg::integers("shape", "Up to three extents after the batch.").at_least(1).at_most(kMaxExtent).positional(),
           arg::real("value", "The number.").or_else(0)},
      .validate =
          [](const Args& args) {
            if (args.integers("shape").size() > 3) fail(Code::Argument, "a constant takes at most three extents");
          },
      .rule = constant_rule,
      .lower = [](Lowering& n) { return n.b.fill(n.real("value"), n.out(), n.b.dtype()); },
      .examples = {{"sub(constant(value=1), x)", "--input B,4,4", "Computes 1 - x."}},
  };
}

DType cast_dtype(const Args& args, DType network) { return dtype_named(args.text("dtype")).value_or(network); }

/// Ids that are only cast to integers must not pass through 16 bits on their way in: bfloat16 turns 757 into 756.
DType cast_input_dtype(const Args& args, DType network) {
  const DType target = cast_dtype(args, network);
  const bool is_integer = target == DType::Int64 || target == DType::Int32;
  return is_integer && network != DType::Float32 ? DType::Int64 : network;
}

OpDef cast_op() {
  return {
      .name = "cast",
      .summary = "Converts to another element type.",
      .description =
          "Floats round to the nearest, and truncate towards zero to become integers. Anything but zero "
          "becomes true. Most operators take only the network's own type, which is `compute`.\n\n"
          "In a 16-bit network, an input of no stated type that is only cast to integers is int64, so that it is not "
          "rounded first.",
      .shape = "x[B, ...]:any -> out[B, ...]:any",
      .args =
          {arg::choice("dtype", "compute float32 float16 bfloat16 float64 int64 int32 bool", "The type.").positional()},
      .output_dtype = cast_dtype,
      .input_dtype = cast_input_dtype,
      .lower = [](Lowering& n) { return n.b.cast(n.in(), n.outputs[0].dtype); },
      .examples = {{"cast()\nsinusoidal_embed(16)", "--input B,1:int64", "Embeds a whole-numbered time step."}},
  };
}

OpDef where_op() {
  return {
      .name = "where",
      .summary = "Chooses between two tensors, element by element.",
      .description = "Gives `a` where `cond` is true, and `b` elsewhere. A NaN that is not chosen does no harm.",
      .shape = "cond[B, ...]:bool, a[B, ...], b[B, ...] -> out[B, ...]",
      .lower = [](Lowering& n) { return n.b.map({Function::Select}, n.inputs); },
      .examples = {{"softmax(where(mask, scores, constant(scores, value=-1e4)))",
                    "--input scores=B,6 --input mask=B,6:bool", "A masked softmax."}},
  };
}

}  // namespace

Family arithmetic_family() {
  return {add_op,   sub_op,           mul_op,   broadcast_add_op, broadcast_mul_op, matmul_op,
          scale_op, learned_scale_op, clamp_op, constant_op,      cast_op,          where_op};
}

}  // namespace netc::ops
