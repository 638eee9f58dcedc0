#pragma once

#include "engine/layers/filter.h"
#include "engine/layers/layer.h"
#include "engine/sweep.h"

namespace netc::engine {

/// What can count on staying in the second-level cache: half of a megabyte.
constexpr Index kCachedFloats = 128 << 10;

/// With no more input channels than this, a direct sum reads them where they are, whatever their layout.
constexpr Index kFewChannels = 4;

/// How a convolution runs.
struct Method {
  /// What lies in the lanes: kChannels, kBatch for tiny images and narrow layers, or kWidth for large narrow images.
  ImageAxis lanes = kChannels;
  Index winograd = 0;       ///< The size of Winograd's tiles, or 0 for the direct sum.
  bool in_pairs = false;    ///< A direct sum of bfloat16 values, two at a time: see pairs.h.
  bool by_triples = false;  ///< See triples.h.
  double cycles = 0;        ///< An estimate.
};

/// Some of a convolution's input channels, with each pixel repeated. Winograd reads through a concatenation and a
/// nearest upsampling in this way, so that neither is ever stored.
struct Piece {
  View view;
  prim::Pair repeats{1, 1};
};

/// `in`, `out` and `operand` are [batch, channels, height, width]. The last two have the same strides.
struct Convolution {
  ConvShape shape;
  Filter filter;
  std::vector<Piece> in;  ///< For a direct sum, just one, without repeats.
  View out, operand;
  kernels::Epilogue epilogue;
  std::optional<kernels::Stage> activation;  ///< Only for emit_direct.
  std::function<Tensor()> load_weight;       ///< filter.weight again, while the plan is being made.
  bool weights_are_cached;                   ///< If not, they are prefetched.
};

/// Room for `floats` in an odd number of cache lines, so that a run of such rooms spreads over the cache's sets.
inline Index odd_lines(Index floats) { return (ceil_div(floats, kernels::kMostLanes) | 1) * kernels::kMostLanes; }

inline const char* lanes_label(ImageAxis lanes) {
  return lanes == kBatch ? ", samples in lanes" : lanes == kWidth ? ", pixels in lanes" : "";
}

/// The columns for a product to do at once: fewer than the most, if all its rows then fit in one tile.
inline Index width_for_rows(const kernels::Kernels& kernels, Index rows, Index columns) {
  const Index widest = kernels.panel_vectors;
  const bool narrower = widest > 2 && rows > kernels.tile_rows[widest] && rows <= kernels.tile_rows[widest - 1];
  return even_share(columns, narrower && columns != widest ? widest - 1 : widest);
}

/// Product::upcoming_step, so that the next panel of weights arrives evenly while `rows` use this one.
inline Index prefetch_step(const kernels::Kernels& kernels, const Index panel_vectors, Index rows) {
  return std::min(ceil_div(panel_vectors * kernels.lanes, ceil_div(rows, kernels.tile_rows[panel_vectors])),
                  2 * kernels::kMostLanes);
}

void emit_direct(Planner& planner, const Convolution& conv, const Method& method);

/// With the channels in the lanes.
void emit_depthwise(Planner& planner, const Convolution& conv);

/// The input and the output must have each pixel as one run.
void emit_winograd(Planner& planner, const Convolution& conv, const Method& method);

}  // namespace netc::engine
