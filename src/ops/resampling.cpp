#include <algorithm>
#include <cstdlib>

#include "ops/families.h"

namespace netc::ops {
namespace {

prim::Sample sample_of(const Args& args) {
  prim::Sample sample{.mode = prim::Sample::Nearest, .align_corners = args.flag("align_corners")};
  if (args.is("mode", "bilinear")) sample.mode = prim::Sample::Bilinear;
  if (args.is("mode", "bicubic")) sample.mode = prim::Sample::Bicubic;
  return sample;
}

Arg align_corners_arg() {
  return arg::flag("align_corners", false,
                   "Whether the image ends at the centres of its corner pixels, not their edges.");
}

void enlarge(Rule& r, Index factor) {
  for (const int axis : {2, 3}) r.affine(r.out()[axis], factor, r.in()[axis]);
}

Value lower_upsample(Lowering& n) { return n.b.resize(sample_of(n), n.in(), {n.out(2), n.out(3)}); }

OpDef upsample_op() {
  return {
      .name = "upsample",
      .summary = "Enlarges an image by a whole factor.",
      .description = "Repeats each pixel, or interpolates between them as PyTorch's `interpolate` does.",
      .shape = "x[B, C, H_in, W_in] -> out[B, C, H_out, W_out]",
      .shape_note = "out = in * scale_factor on both axes.",
      .args = {arg::extent("scale_factor", "Multiplies the height and the width.").or_else(2).positional(),
               arg::choice("mode", "nearest bilinear bicubic", "How to fill in."), align_corners_arg()},
      .validate =
          [](const Args& args) {
            if (args.is("mode", "nearest") && args.flag("align_corners")) {
              fail(Code::Argument, R"(`align_corners` needs mode="bilinear" or mode="bicubic")");
            }
          },
      .rule = [](Rule& r) { enlarge(r, r.integer("scale_factor")); },
      .lower = lower_upsample,
      .examples = {{"upsample(mode=\"bilinear\")\nconv(4, policy=\"same3\")", "--input B,8,5,5", "A decoder's stage."}},
  };
}

void pixel_shuffle_rule(Rule& r) {
  const Index factor = r.integer("upscale_factor");
  r.affine(r.in()[1], factor * factor, r.out()[1]);
  enlarge(r, factor);
}

Value lower_pixel_shuffle(Lowering& n) {
  const Index factor = n.integer("upscale_factor");
  const Value blocks = n.b.reshape(n.in(), {n.out(0), n.out(1), factor, factor, n.in().extent(2), n.in().extent(3)});
  return n.b.reshape(n.b.permute(blocks, {0, 1, 4, 2, 5, 3}), n.out());
}

OpDef pixel_shuffle_op() {
  return {
      .name = "pixel_shuffle",
      .summary = "Trades channels for resolution.",
      .description =
          "With `r` as the factor, each run of `r * r` channels becomes an `r` by `r` square of one channel, "
          "row by row.",
      .shape = "x[B, C_in, H_in, W_in] -> out[B, C_out, H_out, W_out]",
      .shape_note = "C_in = C_out * r * r, and out = in * r on the last two axes.",
      .args = {arg::extent("upscale_factor", "Multiplies the height and the width.").positional()},
      .rule = pixel_shuffle_rule,
      .lower = lower_pixel_shuffle,
      .examples = {{"conv(policy=\"same3\")\npixel_shuffle(3)", "--input B,8,5,5 --output B,1,15,15",
                    "The convolution's nine channels are inferred."}},
  };
}

Value lower_grid_sample(Lowering& n) {
  prim::Sample sample = sample_of(n);
  if (n.is("padding_mode", "zeros")) sample.outside = prim::Sample::Zeros;
  if (n.is("padding_mode", "reflection")) sample.outside = prim::Sample::Reflection;
  return n.b.sample(sample, n.in(), n.in(1));
}

OpDef grid_sample_op() {
  return {
      .name = "grid_sample",
      .summary = "Reads an image at given coordinates.",
      .description =
          "`grid` holds an (x, y) for each pixel of the result. (-1, -1) is the image's top left, and (1, 1) "
          "its bottom right, as in PyTorch's `grid_sample`.",
      .shape = "x[B, C, H, W], grid[B, OH, OW, 2] -> out[B, C, OH, OW]",
      .args = {arg::choice("mode", "bilinear nearest bicubic", "How to read between pixels."),
               arg::choice("padding_mode", "zeros border reflection", "What lies outside the image."),
               align_corners_arg()},
      .lower = lower_grid_sample,
      .examples = {{"grid_sample(image, add(coordinate_grid(image, 6, 6), flow), align_corners=True)",
                    "--input image=B,3,6,6 --input flow=B,6,6,2", "Warps an image by a field of offsets."}},
  };
}

Value lower_coordinate_grid(Lowering& n) {
  const Index height = n.out(1);
  const Index width = n.out(2);
  const auto coordinate = [=](Index i) {
    const Index pixel = i / 2;
    const auto [step, steps] = i % 2 == 0 ? prim::Pair{pixel % width, width} : prim::Pair{pixel / width, height};
    return 2 * static_cast<double>(step) / static_cast<double>(steps - 1) - 1;
  };
  const Value grid = n.b.buffer("grid", {1, height, width, 2}, Initializer::table(coordinate));
  return n.b.broadcast_batch(n.b.squeeze(grid, 0), n.in());
}

OpDef coordinate_grid_op() {
  return {
      .name = "coordinate_grid",
      .summary = "Each pixel's (x, y), from -1 to 1.",
      .description = "The input gives only the batch size. The grid is stored with the weights, as the buffer `grid`.",
      .shape = "x[B, ...]:any -> out[B, H, W, 2]",
      .args = {arg::extent("height", "Rows.").at_least(2).positional().binds("H"),
               arg::extent("width", "Columns.").at_least(2).positional().binds("W")},
      .lower = lower_coordinate_grid,
      .examples = {{"coordinate_grid(6, 8)\nconcat(x, permute(3, 1, 2))", "--input B,3,6,8",
                    "Gives an image two channels of position."}},
  };
}

/// What `padding` adds before and after an axis. Its pairs start from the last.
prim::Pair margins(const Args& args, int axis, int rank) {
  const Shape& padding = args.integers("padding");
  const auto at = 2 * static_cast<std::size_t>(rank - 1 - axis);
  return at < padding.size() ? prim::Pair{padding[at], padding[at + 1]} : prim::Pair{};
}

void validate_pad(const Args& args) {
  const std::size_t count = args.integers("padding").size();
  if (count == 0 || count % 2 != 0) {
    fail(Code::Argument, "`pad` takes two amounts for each axis, before and after, but got {}", count);
  }
  if (!args.is("mode", "constant") && args.real("value") != 0) fail(Code::Argument, R"(`value` needs mode="constant")");
}

void pad_rule(Rule& r) {
  const int rank = r.same_rank();
  if (rank == 0) return;
  const Index axes = std::ssize(r.integers("padding")) / 2;
  if (axes >= rank) {
    r.reject(Code::Argument,
             formatted("the padding covers {} axes, but the input has {} after its batch", axes, rank - 1));
  }
  if (!r.is("mode", "constant") && (rank > 4 || axes != rank - 2)) {
    r.reject(Code::Argument,
             formatted(R"(mode="{}" takes 2 amounts for a [B, C, L] input or 4 for [B, C, H, W], not {} for rank {})",
                       r.text("mode"), 2 * axes, rank));
  }
  for (int axis = 1; axis < rank; ++axis) {
    const auto [before, after] = margins(r, axis, rank);
    r.affine(r.out()[axis], 1, r.in()[axis], before + after);
    const auto extent = r.known(r.in()[axis]);
    if (r.is("mode", "reflect") && extent && *extent <= std::max(before, after)) {
      r.reject(Code::Constraint,
               formatted("an axis of {} is too short to reflect {}", *extent, std::max(before, after)), {r.in()[axis]});
    }
  }
}

Value lower_pad(Lowering& n) {
  prim::Pad pad{.mode = prim::Pad::Constant, .before = {0}, .value = n.real("value")};
  if (n.is("mode", "reflect")) pad.mode = prim::Pad::Reflect;
  if (n.is("mode", "replicate")) pad.mode = prim::Pad::Replicate;
  for (int axis = 1; axis < n.in().rank(); ++axis) pad.before.push_back(margins(n, axis, n.in().rank())[0]);
  return n.b.pad(pad, n.in(), n.out());
}

OpDef pad_op() {
  return {
      .name = "pad",
      .summary = "Extends the last axes at both ends.",
      .description =
          "The amounts come in pairs, before and after, starting from the last axis, as in PyTorch. For an "
          "image that is left, right, top, bottom.\n\n"
          "`reflect` mirrors the input about its edge, and `replicate` repeats the edge. Both take a pair "
          "for each axis after the channels of a `[B, C, L]` or `[B, C, H, W]` tensor.",
      .shape = "x -> out",
      .shape_note = "out = before + in + after on each padded axis.",
      .args = {arg::integers("padding", "The amounts.").at_least(0).at_most(kMaxExtent).positional(),
               arg::real("value", "What a constant padding holds.").or_else(0),
               arg::choice("mode", "constant reflect replicate", "What to pad with.")},
      .validate = validate_pad,
      .rule = pad_rule,
      .lower = lower_pad,
      .examples = {{"pad(0, 1, 0, 1)\nconv(8, kernel_size=3, stride=2)", "--input B,3,8,8",
                    "TensorFlow's uneven padding."},
                   {"pad(3, 3, mode=\"reflect\")", "--input B,2,10", "Mirrors both ends of a signal."}},
  };
}

}  // namespace

Family resampling_family() { return {upsample_op, pixel_shuffle_op, grid_sample_op, coordinate_grid_op, pad_op}; }

}  // namespace netc::ops
