#include <algorithm>
#include <numeric>

#include "ops/common.h"
#include "ops/families.h"

namespace netc::ops {
namespace {

Value lower_reshape(Lowering& n) { return n.b.reshape(n.in(), n.out()); }

OpDef flatten_op() {
  return {
      .name = "flatten",
      .summary = "Makes each example one vector.",
      .description = "Elements keep their row-major order, so an image goes channel by channel.",
      .shape = "x[B, ...]:any -> out[B, F]:any",
      .shape_note = "F is the product of the input's extents after the batch.",
      .rule = [](Rule& r) { r.same_count(r.in(), r.out()); },
      .lower = lower_reshape,
      .examples = {{"flatten()\nlinear(10)", "--input B,2,5,5", "From an image to a dense layer."}},
  };
}

void validate_reshape(const Args& args) {
  const Shape& shape = args.integers("shape");
  if (shape.size() > 4) fail(Code::Argument, "`reshape` takes at most four extents, and leaves out the batch");
  if (std::ranges::count(shape, 0) > 0) fail(Code::Argument, "an extent cannot be 0; write -1 to have it inferred");
  if (std::ranges::count(shape, -1) > 1) fail(Code::Argument, "only one extent can be -1");
}

void reshape_rule(Rule& r) {
  const Shape prefix = r.integers("shape");
  const Index given = std::ssize(prefix);
  if (given >= 3 || std::ranges::count(prefix, -1) > 0) r.set_rank(r.out(), given + 1);
  const int rank = r.rank(r.out());
  if (rank == 0) return;
  if (given >= rank) {
    r.reject(Code::Reshape,
             formatted("`reshape` gives {} extents, but its result must have {} after the batch", given, rank - 1));
  }
  for (Index axis = 0; axis < given; ++axis) {
    if (prefix[axis] != -1) r.set(r.out()[axis + 1], prefix[axis], {}, Code::Reshape);
  }
  r.same_count(r.in(), r.out());
  settle_shape(r);
}

OpDef reshape_op() {
  return {
      .name = "reshape",
      .summary = "Gives each example a new shape.",
      .description =
          "The extents leave out the batch, and are only the start of the new shape: what follows settles "
          "the rank and the rest. So `reshape(16)` before a `conv` makes an image of 16 channels.\n\n"
          "Three or four extents are the whole shape. So are any that include a -1, which stands for "
          "whatever keeps the element count. Elements keep their row-major order.",
      .shape = "x:any -> out:any",
      .shape_note = "Both have the same number of elements.",
      .args =
          {arg::integers("shape", "The first extents after the batch.").at_least(-1).at_most(kMaxExtent).positional()},
      .validate = validate_reshape,
      .rule = reshape_rule,
      .lower = lower_reshape,
      .examples = {{"reshape(4, -1)", "--input B,24", "The -1 comes to 6."},
                   {"linear()\nreshape(8)\nconv(policy=\"same3\")", "--input B,10 --output B,3,5,5",
                    "The output settles the height, the width and the linear layer."}},
  };
}

/// Axis i of the result is axis order[i] of the input.
void reorder(Rule& r, const std::vector<int>& order) {
  for (int axis = 1; axis < std::ssize(order); ++axis) r.equal(r.out()[axis], r.in()[order[axis]]);
}

std::vector<int> permute_order(const Args& args) {
  std::vector<int> order{0};
  for (const Index axis : args.integers("dims")) order.push_back(static_cast<int>(axis));
  return order;
}

void validate_permute(const Args& args) {
  std::vector<int> order = permute_order(args);
  if (order.size() == 1) fail(Code::Argument, "`permute` needs an order for the axes after the batch, such as 2, 1");
  std::ranges::sort(order);
  if (std::ranges::adjacent_find(order) != order.end() || order.back() != std::ssize(order) - 1) {
    fail(Code::Argument, "the order must name each axis from 1 to {} once", order.size() - 1);
  }
}

void permute_rule(Rule& r) {
  const std::vector<int> order = permute_order(r);
  const int rank = either_rank(r);
  if (rank != 0 && rank != std::ssize(order)) {
    r.reject(Code::Argument,
             formatted("the order names {} axes, but there are {} after the batch", order.size() - 1, rank - 1));
  }
  r.same_rank(static_cast<int>(order.size()));
  reorder(r, order);
}

OpDef permute_op() {
  return {
      .name = "permute",
      .summary = "Reorders the axes after the batch.",
      .description = "The batch is axis 0, stays first, and is left out of the order.",
      .shape = "x:any -> out:any",
      .shape_note = "Axis i of out is the i-th of `dims` in x.",
      .args = {arg::integers("dims", "The input's axes, in their new order.").at_least(1).at_most(4).positional()},
      .validate = validate_permute,
      .rule = permute_rule,
      .lower = [](Lowering& n) { return n.b.permute(n.in(), permute_order(n)); },
      .examples = {{"permute(2, 3, 1)\nlayer_norm()\npermute(3, 1, 2)", "--input B,8,5,6",
                    "A layer norm over channels."}},
  };
}

void transpose_rule(Rule& r) {
  int rank = either_rank(r);
  if (rank == 0 && std::max(r.integer("dim0"), r.integer("dim1")) == 3) rank = 4;
  if (rank == 0) return;
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[r.axis_argument("dim0", rank)], order[r.axis_argument("dim1", rank)]);
  r.same_rank(rank);
  reorder(r, order);
}

OpDef transpose_op() {
  return {
      .name = "transpose",
      .summary = "Swaps two axes.",
      .description = "The batch is axis 0, and cannot move.",
      .shape = "x:any -> out:any",
      .shape_note = "out is x with two extents swapped.",
      .args = {arg::extent("dim0", "One axis.").at_most(3).positional(),
               arg::extent("dim1", "The other.").at_most(3).positional()},
      .rule = transpose_rule,
      .lower = [](Lowering& n) { return n.b.transpose(n.in(), axis_of(n, "dim0"), axis_of(n, "dim1")); },
      .examples = {{"transpose(1, 2)\nfeed_forward(20)\ntranspose(1, 2)", "--input B,5,8",
                    "An MLP-Mixer's token mixing."}},
  };
}

}  // namespace

Family shape_family() { return {flatten_op, reshape_op, permute_op, transpose_op}; }

}  // namespace netc::ops
