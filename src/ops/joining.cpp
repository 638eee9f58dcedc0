#include "ops/common.h"
#include "ops/families.h"

namespace netc::ops {
namespace {

constexpr double kMaxChunks = 32;

/// Makes the ports agree on all but the axis that the argument `name` picks. Returns that, once the rank is known.
std::optional<int> cut_axis(Rule& r, std::string_view name) {
  for (const Slot slot : r.ports()) {
    if (r.rank(slot) == 0) continue;
    const int axis = r.axis_argument(name, r.rank(slot), /*allow_batch=*/true);
    r.same_rank();
    r.same_except(axis);
    return axis;
  }
  return {};
}

/// Consecutive slices of the input, one for each result.
std::vector<Value> cut(Lowering& n) {
  const int axis = axis_of(n, "dim");
  std::vector<Value> parts;
  Index start = 0;
  for (const Type& part : n.outputs) {
    parts.push_back(n.b.slice(n.in(), axis, start, part.shape[axis]));
    start += part.shape[axis];
  }
  return parts;
}

void concat_rule(Rule& r) {
  const auto axis = cut_axis(r, "axis");
  if (!axis) return;
  std::vector<Dim> parts;
  for (const Slot slot : r.inputs()) parts.push_back(slot[*axis]);
  r.sum(r.out()[*axis], parts);
}

OpDef concat_op() {
  return {
      .name = "concat",
      .summary = "Joins tensors along one axis.",
      .description =
          "Joining along axis 0 makes a batch of `2*B`, or more, so that the same layers can run on each "
          "input. `chunk` takes it apart again.",
      .shape = "x*:any -> out:any",
      .shape_note =
          "The result's extent on `axis` is the sum of the inputs'. Other extents are equal, and so are the types.",
      .args = {arg::integer(kInputCount, "How many inputs. A call fills it in.").at_least(2),
               arg::integer("axis", "The axis. The batch is axis 0.").at_least(0).or_else(1)},
      .rule = concat_rule,
      .moves_batch = true,
      .lower = [](Lowering& n) { return n.b.concat(n.inputs, axis_of(n, "axis")); },
      .examples = {{"concat(x, conv(policy=\"same3\"))", "--input B,4,6,6 --output B,10,6,6",
                    "The convolution makes the six channels that are missing."}},
  };
}

void split_rule(Rule& r) {
  const auto axis = cut_axis(r, "dim");
  if (!axis) return;
  r.bind("size", r.out(0)[*axis]);
  r.sum(r.in()[*axis], {r.out(0)[*axis], r.out(1)[*axis]});
  r.bind("size", r.out(0)[*axis]);  // The sum may have just settled it.
}

OpDef split_op() {
  return {
      .name = "split",
      .summary = "Cuts a tensor in two.",
      .description = "Neither part may be empty. Unpack the results, since neither becomes the current tensor.",
      .shape = "x:any -> first:any, rest:any",
      .shape_note = "On `dim`, first has `size` and rest has what is left. Other extents are equal.",
      .args = {arg::extent("size", "Extent of the first part.").positional().inferable(),
               arg::integer("dim", "The axis, other than the batch.").at_least(1).or_else(1)},
      .rule = split_rule,
      .lower_many = cut,
      .examples = {{"box, scores = split(4)\nconcat(sigmoid(box), softmax(scores))", "--input B,14",
                    "Treats a detector's box and classes differently."}},
  };
}

void chunk_rule(Rule& r) {
  const auto axis = cut_axis(r, "dim");
  if (!axis) return;
  for (const Slot part : r.outputs()) r.affine(r.in()[*axis], r.integer("chunks"), part[*axis]);
  for (const Slot part : r.outputs()) r.equal(part[*axis], r.out()[*axis]);
}

OpDef chunk_op() {
  return {
      .name = "chunk",
      .summary = "Cuts a tensor into equal parts.",
      .description =
          "The axis must divide exactly. Along axis 0 it undoes a `concat` of batches, or cuts a batch of "
          "fixed size.",
      .shape = "x:any -> out*:any",
      .shape_note = "On `dim`, x is `chunks` times each result. Other extents are equal.",
      .args = {arg::extent("chunks", "How many parts.").at_most(kMaxChunks).positional(),
               arg::integer("dim", "The axis. The batch is axis 0.").at_least(0).or_else(1)},
      .output_count = [](const Args& args) { return args.integer("chunks"); },
      .rule = chunk_rule,
      .moves_batch = true,
      .lower_many = cut,
      .examples = {{"linear(concat(a, b, axis=0), 4)\nleft, right = chunk(2, dim=0)\nsub(left, right)",
                    "--input a=B,8 --input b=B,8", "One layer serves both inputs of a Siamese network."}},
  };
}

}  // namespace

Family joining_family() { return {concat_op, split_op, chunk_op}; }

}  // namespace netc::ops
