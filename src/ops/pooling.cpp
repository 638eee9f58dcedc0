#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/tokens.h"

namespace netc::ops {
namespace {

constexpr std::string_view kImages = "x[B, C, H_in, W_in] -> out[B, C, H_out, W_out]";
constexpr std::string_view kWindowFormula = "out = (in + 2 * padding - kernel_size) // stride + 1 on both axes.";

std::vector<Arg> window_args(bool average) {
  std::vector<Arg> args{sides_arg("kernel_size", "Size of the window.").at_least(1).positional(),
                        sides_arg("stride", "Step between windows. 0: the window's size.").or_else(0),
                        sides_arg("padding", "Positions added at each end, up to half a window.").or_else(0)};
  if (average) args.push_back(arg::flag("count_include_pad", true, "Whether padding counts, as zeros, in the mean."));
  return args;
}

prim::Pool pool_of(const Args& args, prim::Pool::Kind kind) {
  prim::Pool pool{kind, args.pair("kernel_size"), args.pair("stride"), args.pair("padding")};
  for (const int side : {0, 1}) {
    if (pool.stride[side] == 0) pool.stride[side] = pool.window[side];
  }
  return pool;
}

void validate_window(const Args& args) {
  const prim::Pool pool = pool_of(args, prim::Pool::Max);
  for (const int side : {0, 1}) {
    if (pool.padding[side] <= pool.window[side] / 2) continue;
    fail(Code::Argument, "a padding of {} is more than half of a window of {}", pool.padding[side], pool.window[side]);
  }
}

void window_rule(Rule& r) {
  const prim::Pool pool = pool_of(r, prim::Pool::Max);
  for (const int side : {0, 1}) {
    r.window(r.out()[2 + side], r.in()[2 + side], {pool.window[side], pool.stride[side], 2 * pool.padding[side]});
  }
}

OpDef max_pool_op() {
  return {
      .name = "max_pool",
      .plan_name = "max_pool2d",
      .summary = "Largest value in each window of an image.",
      .description = "Channels are pooled separately. Padding never wins, and a NaN always does.",
      .shape = kImages,
      .shape_note = kWindowFormula,
      .args = window_args(false),
      .validate = validate_window,
      .rule = window_rule,
      .lower =
          [](Lowering& n) {
            return n.b.pool(pool_of(n, prim::Pool::Max), n.in(), {n.out(2), n.out(3)});
          },
      .examples = {{"max_pool(2)", "--input B,4,9,9", "A last row that fills no window is dropped."},
                   {"max_pool(3, stride=2, padding=1)", "--input B,4,12,12", "ResNet's overlapping pool."}},
  };
}

OpDef avg_pool_op() {
  return {
      .name = "avg_pool",
      .plan_name = "avg_pool2d",
      .summary = "Mean of each window of an image.",
      .description = "Channels are pooled separately.",
      .shape = kImages,
      .shape_note = kWindowFormula,
      .args = window_args(true),
      .validate = validate_window,
      .rule = window_rule,
      .lower =
          [](Lowering& n) {
            const auto kind = n.flag("count_include_pad") ? prim::Pool::Average : prim::Pool::AverageInside;
            return n.b.pool(pool_of(n, kind), n.in(), {n.out(2), n.out(3)});
          },
      .examples = {{"avg_pool(3, stride=1, padding=1, count_include_pad=False)", "--input B,4,8,8",
                    "A blur that does not darken the border."}},
  };
}

void adaptive_pool_rule(Rule& r) {
  if (r.has("output_size")) {
    for (const int side : {0, 1}) r.set(r.out()[2 + side], r.pair("output_size")[side]);
    return;
  }
  const auto height = r.known(r.out()[2]);
  const auto width = r.known(r.out()[3]);
  if (height && width) r.settle("output_size", Shape{*height, *width});
}

Value lower_adaptive_pool(Lowering& n) {
  const prim::Pair size{n.out(2), n.out(3)};
  if (size == prim::Pair{1, 1}) return n.b.reduce(prim::Reduce::Mean, n.in(), {2, 3});
  return n.b.pool({prim::Pool::Adaptive}, n.in(), size);
}

OpDef adaptive_avg_pool_op() {
  return {
      .name = "adaptive_avg_pool",
      .plan_name = "adaptive_avg_pool2d",
      .summary = "Averages an image to a given size.",
      .description =
          "On each axis, position `i` of the result averages the input from `floor(i * in / out)` up to "
          "`ceil((i + 1) * in / out)`.",
      .shape = kImages,
      .shape_note = "H_out and W_out are `output_size`.",
      .args = {sides_arg("output_size", "Height and width of the result.").at_least(1).positional().inferable()},
      .rule = adaptive_pool_rule,
      .lower = lower_adaptive_pool,
      .examples = {{"adaptive_avg_pool(3)\nflatten()\nlinear(10)", "--input B,4,11,14",
                    "The same head fits any image."}},
  };
}

OpDef global_avg_pool_op() {
  return {
      .name = "global_avg_pool",
      .summary = "Mean of each channel of an image.",
      .description = "Averages over the height and the width, and removes both axes.",
      .shape = "x[B, C, H, W] -> out[B, C]",
      .lower =
          [](Lowering& n) {
            return n.b.reshape(n.b.reduce(prim::Reduce::Mean, n.in(), {2, 3}), n.out());
          },
      .examples = {{"global_avg_pool()\nlinear(10)", "--input B,32,7,7", "A classifier's head."}},
  };
}

Value lower_pool_tokens(Lowering& n) {
  if (n.is("mode", "first")) return token_at(n.b, n.in(), 0);
  if (n.is("mode", "last")) return token_at(n.b, n.in(), n.in().extent(1) - 1);
  return n.b.squeeze(n.b.reduce(n.is("mode", "max") ? prim::Reduce::Max : prim::Reduce::Mean, n.in(), {1}), 1);
}

OpDef pool_tokens_op() {
  return {
      .name = "pool_tokens",
      .summary = "One vector for a whole sequence.",
      .description =
          "Takes the mean or the maximum of each feature over the positions, or the first or last position. "
          "Padding tokens count like any others.",
      .shape = "x[B, T, D] -> out[B, D]",
      .args = {arg::choice("mode", "mean first last max", "How to pool.").positional()},
      .lower = lower_pool_tokens,
      .examples = {{"cls_token()\ntransformer_block(2)\npool_tokens(\"first\")", "--input B,6,16",
                    "Reads the class token."}},
  };
}

OpDef gather_token_op() {
  return {
      .name = "gather_token",
      .summary = "The position that has the largest token id.",
      .description = "In CLIP's vocabulary that is the end-of-text token. Of equal ids, the first is taken.",
      .shape = "x[B, T, D], ids[B, T]:int64 -> out[B, D]",
      .args = {arg::choice("mode", "argmax", "How the position is chosen.")},
      .lower =
          [](Lowering& n) {
            return n.b.squeeze(n.b.gather(n.in(), n.b.reduce(prim::Reduce::ArgMax, n.in(1), {1}), 1), 1);
          },
      .examples = {{"embedding(100, 16)\ngather_token(transformer_block(2, causal=True), x)", "--input B,7:int64",
                    "A text encoder."}},
  };
}

void reduction_rule(Rule& r) {
  const int dropped = r.flag("keepdim") ? 0 : 1;
  if (either_rank(r) == 0) return;
  const int rank = r.rank(r.in()) != 0 ? r.rank(r.in()) : r.rank(r.out()) + dropped;
  const int dim = r.axis_argument("dim", rank);
  if (rank - dropped < 2) r.reject(Code::Constraint, "only the batch axis would be left: pass keepdim=True");
  r.set_rank(r.in(), rank);
  r.set_rank(r.out(), rank - dropped);
  if (dropped == 0) r.set(r.out()[dim], 1);
  for (int axis = 1; axis < rank; ++axis) {
    if (axis != dim) r.equal(r.in()[axis], r.out()[axis < dim ? axis : axis - dropped]);
  }
}

template <prim::Reduce::Kind kKind>
OpDef reduction(OpDef op) {
  op.shape = "x -> out";
  op.shape_note = "out is x without the axis `dim`, or with `keepdim`, with an extent of 1 there.";
  op.args = {arg::extent("dim", "The axis. The batch is axis 0.").at_most(4).positional(),
             arg::flag("keepdim", false, "Whether the axis stays.")};
  op.rule = reduction_rule;
  op.lower = [](Lowering& n) { return n.b.reshape(n.b.reduce(kKind, n.in(), {axis_of(n, "dim")}), n.out()); };
  return op;
}

OpDef mean_op() {
  return reduction<prim::Reduce::Mean>({
      .name = "mean",
      .summary = "Mean along one axis.",
      .description = "Each example is averaged by itself: the batch axis cannot be reduced.",
      .examples = {{"conv1d(8, 3)\nmean(2)", "--input B,4,20", "Averages a signal over time."}},
  });
}

OpDef sum_op() {
  return reduction<prim::Reduce::Sum>({
      .name = "sum",
      .summary = "Sum along one axis.",
      .description = "Each example is summed by itself: the batch axis cannot be reduced.",
      .examples = {{"sum(mul(a, b), 1, keepdim=True)", "--input a=B,8 --input b=B,8", "A dot product."}},
  });
}

}  // namespace

Family pooling_family() {
  return {max_pool_op, avg_pool_op, adaptive_avg_pool_op, global_avg_pool_op, pool_tokens_op, gather_token_op,
          mean_op,     sum_op};
}

}  // namespace netc::ops
