#include <cmath>

#include "ops/attention_args.h"
#include "ops/common.h"
#include "ops/families.h"
#include "ops/layers/rope.h"
#include "ops/layers/tokens.h"

namespace netc::ops {
namespace {

Value lower_embedding(Lowering& n) {
  const Value table = n.b.parameter("weight", {n.integer("num_embeddings"), n.out(2)}, Initializer::normal(1));
  return n.b.gather(table, n.in(), 0);
}

OpDef embedding_op() {
  return {
      .name = "embedding",
      .summary = "Looks up a learned vector for each token id.",
      .description = "`weight` is `[num_embeddings, dim]`. An id outside the table is an error.",
      .shape = "ids[B, T]:int64 -> out[B, T, D]",
      .args = {arg::extent("num_embeddings", "Size of the vocabulary.").positional(),
               arg::extent("dim", "Width of each vector.").positional().binds("D").inferable("weight", -1)},
      .lower = lower_embedding,
      .examples = {{"embedding(50, 16, name=\"tokens\")\nlinear(50, bias=False, tie={\"weight\": \"tokens.weight\"})",
                    "--input B,6:int64", "A head that shares the table, which counts once."}},
  };
}

void pos_embed_rule(Rule& r) {
  if (const auto length = r.known(r.in()[1]); length && *length > r.integer("max_len")) {
    r.reject(Code::Constraint,
             formatted("the sequence has {} positions, but max_len={}", *length, r.integer("max_len")), {r.in()[1]});
  }
}

OpDef pos_embed_op() {
  return {
      .name = "pos_embed",
      .summary = "Adds a learned vector for each position.",
      .description = "`weight` is `[max_len, D]`. A shorter sequence uses its first rows.",
      .shape = kSequence,
      .shape_note = "T is at most `max_len`.",
      .args = {arg::extent("max_len", "Rows in the table.").positional()},
      .rule = pos_embed_rule,
      .lower = [](Lowering& n) { return add_positions(n.b, "", n.in(), n.integer("max_len")); },
      .examples = {{"embedding(50, 16)\npos_embed(32)", "--input B,6:int64", "The start of a GPT."}},
  };
}

OpDef cls_token_op() {
  return {
      .name = "cls_token",
      .summary = "Puts a learned token before a sequence.",
      .description = "`token` is `[1, 1, D]`. Later, `pool_tokens(\"first\")` reads what it has gathered.",
      .shape = "x[B, T, D] -> out[B, T_plus, D]",
      .shape_note = "T_plus = T + 1.",
      .rule = [](Rule& r) { r.affine(r.out()[1], 1, r.in()[1], 1); },
      .lower = [](Lowering& n) { return prepend_token(n.b, "token", n.in()); },
      .examples = {{"cls_token()\npos_embed(10)", "--input B,9,16", "Nine patches and a class token."}},
  };
}

void patch_embed_rule(Rule& r) {
  const Index patch = r.integer("patch_size");
  for (const int axis : {2, 3}) r.divisible(r.in()[axis], "patch_size");
  const auto height = r.known(r.in()[2]);
  const auto width = r.known(r.in()[3]);
  const Dim tokens = r.out()[1];
  if (height && width) return r.set(tokens, *height / patch * (*width / patch), r.in()[2]);
  const auto count = r.known(tokens);
  const Index patches = height.value_or(width.value_or(0)) / patch;
  if (!count || patches == 0) return;
  r.divisible(tokens, patches, formatted("{} patches along one side", patches));
  r.set(r.in()[height ? 3 : 2], *count / patches * patch, tokens);
}

OpDef patch_embed_op() {
  return {
      .name = "patch_embed",
      .summary = "Cuts an image into squares, and makes each a token.",
      .description = "`proj` is a convolution whose kernel and stride are the patch. Tokens go row by row.",
      .shape = "x[B, C, H, W] -> out[B, N, D]",
      .shape_note = "N = (H / patch_size) * (W / patch_size), and both divide exactly.",
      .args = {arg::extent("dim", "Width of each token.").positional().binds("D").inferable("proj.weight", -4),
               arg::extent("patch_size", "Side of each square.").positional(),
               arg::extent("in_channels", "Channels of the image.").binds("C").inferable("proj.weight", -3)},
      .rule = patch_embed_rule,
      .lower =
          [](Lowering& n) {
            const Index patch = n.integer("patch_size");
            return embed_patches(n.b, "proj", n.in(), n.out(2), {patch, patch});
          },
      .examples = {{"patch_embed(24, 4)", "--input B,3,12,16", "The start of a vision transformer."}},
  };
}

/// The sines of the last axis, then its cosines.
Value waves(Builder& b, Value angles) {
  return b.concat({b.map(Function::Sin, angles), b.map(Function::Cos, angles)}, -1);
}

void sinusoidal_rule(Rule& r) {
  if (!r.has("features") && r.integer("dim") > 0) r.set(r.out()[1], r.integer("dim"));
  r.bind("features", r.out()[1]);
  const Index inputs = r.known(r.in()[1]).value_or(1);
  r.divisible(r.out()[1], 2 * inputs, formatted("{}, a sine and a cosine for each input", 2 * inputs));
}

Value lower_sinusoidal(Lowering& n) {
  const Index count = n.out(1) / (2 * n.in().extent(1));
  const auto frequency = [period = n.real("max_period"), count](Index i) {
    return i == 0 ? 1 : std::pow(period, -static_cast<double>(i) / static_cast<double>(count - 1));
  };
  Value frequencies = n.b.buffer("freqs", {count}, Initializer::table(frequency));
  Value x = n.b.unsqueeze(n.in(), 2);
  if (n.b.dtype() == DType::Float32) return n.b.reshape(waves(n.b, x * frequencies), n.out());
  // Sixteen bits would lose the phase, so the stored frequencies go unused.
  frequencies = n.b.literal({count}, frequency, DType::Float32);
  x = n.b.cast(x, DType::Float32);
  return n.b.cast(n.b.reshape(waves(n.b, x * frequencies), n.out()), n.b.dtype());
}

OpDef sinusoidal_embed_op() {
  return {
      .name = "sinusoidal_embed",
      .summary = "Describes numbers by sines and cosines.",
      .description =
          "Each input gives its sines, then its cosines, at frequencies that fall geometrically from 1 to "
          "`1 / max_period`. They are stored with the weights, as the buffer `freqs`.",
      .shape = "x[B, D_in] -> out[B, D_out]",
      .shape_note = "D_out is a multiple of 2 * D_in.",
      .args = {arg::extent("features", "Width of the result.").positional().binds("D_out").inferable(),
               optional_size("dim", "Stands in for `features`, if nothing has settled that."),
               arg::real("max_period", "The inverse of the lowest frequency.").above(1).or_else(10000)},
      .rule = sinusoidal_rule,
      .lower = lower_sinusoidal,
      .examples = {{"sinusoidal_embed(32)\nlinear(16)", "--input B,1", "A diffusion model's time step."}},
  };
}

Value lower_fourier(Lowering& n) {
  const Value frequencies =
      n.b.buffer("frequencies", {n.out(-1) / 2, n.in().extent(-1)}, Initializer::normal(n.real("scale")));
  return waves(n.b, n.b.matmul(n.in(), n.b.transpose(frequencies)));
}

OpDef fourier_features_op() {
  return {
      .name = "fourier_features",
      .summary = "Sines and cosines of random projections.",
      .description =
          "Gives the sines of `x @ frequencies.T`, then the cosines. `frequencies` is drawn once and stored "
          "with the weights, but is not a parameter.",
      .shape = "x[B, ..., D] -> out[B, ..., 2*F]",
      .args = {arg::extent("num_frequencies", "How many projections.")
                   .at_most((kMaxExtent - 1) / 2.0)
                   .positional()
                   .binds("F"),
               arg::real("scale", "Standard deviation of fresh frequencies.").above(0).or_else(8)},
      .lower = lower_fourier,
      .examples = {{"fourier_features(16, scale=2)\nlinear(3)", "--input B,2", "From a point to a colour."}},
  };
}

void rope_rule(Rule& r) {
  r.allow_ranks(r.in(), {3, 4});
  const bool split = r.same_rank(3) == 4;
  const Index heads = r.integer("heads");
  const auto [height, width] = r.pair("spatial_shape");
  const bool grid = height > 0 || width > 0;
  if (split && heads > 1 && r.known(r.in()[1])) r.bind("heads", r.in()[1]);
  if (!split) r.divisible(r.in()[-1], "heads");
  const Index unit = (grid ? 4 : 2) * (split ? 1 : heads);
  r.divisible(r.in()[-1], unit, formatted("{}, so that each head's features pair up", unit));
  if (!grid || !r.known(r.in()[-2])) return;
  if (height == 0 || width == 0) r.reject(Code::Argument, "`spatial_shape` needs both a height and a width");
  r.set(r.in()[-2], height * width);
}

Value lower_rope(Lowering& n) {
  const bool split = n.in().rank() == 4;
  Value x = split ? n.b.transpose(n.in(), 1, 2) : n.b.reshape(n.in(), {n.out(0), n.out(1), n.integer("heads"), -1});
  x = rotate(x, rope_tables(n.b, rope_of(n, "theta"), x.extent(1), x.extent(3)));
  return split ? n.b.transpose(x, 1, 2) : n.b.reshape(x, n.out());
}

OpDef rope_op() {
  return {
      .name = "rope",
      .summary = "Rotates features by angles that grow with position.",
      .description =
          "In a head of width `d`, features `i` and `i + d/2` turn by `position * theta^(-2i/d)`. On a grid, "
          "half of the pairs turn with the row and half with the column.\n\n"
          "`rope_scaling` divides frequencies by `rope_scale`. `linear` slows them all, and `ntk` raises "
          "`theta` instead. `yarn` phases it in over wavelengths from T/32 to T, and `llama3` over those "
          "from 2,048 to 8,192. These are HNDL's formulas, which differ from those of transformers.",
      .shape_note = "x is [B, T, heads * d] or [B, heads, T, d]. d is even, or on a grid a multiple of 4.",
      .args = {arg::extent("heads", "How many heads share the last axis.").or_else(1).positional(),
               rope_theta_arg("theta"), rope_scaling_arg(), rope_scale_arg(), spatial_shape_arg()},
      .rule = rope_rule,
      .lower = lower_rope,
      .examples = {{"linear(32)\nrope(4)", "--input B,6,16", "Queries for four heads of width 8."}},
  };
}

}  // namespace

Family embedding_family() {
  return {embedding_op, pos_embed_op, cls_token_op, patch_embed_op, sinusoidal_embed_op, fourier_features_op, rope_op};
}

}  // namespace netc::ops
