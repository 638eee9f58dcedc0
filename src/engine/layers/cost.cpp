#include "engine/layers/cost.h"

#include <algorithm>

#include "engine/layers/pairs.h"
#include "engine/layers/triples.h"
#include "engine/layers/winograd_shape.h"
#include "kernels/winograd_points.h"

namespace netc::engine {
namespace {

constexpr double kFmaLatency = 4;
constexpr double kTileCycles = 24;  // To start and finish one tile of the microkernel, beside its stores.
constexpr double kCallCycles = 60;
constexpr double kTapCycles = 2;
constexpr double kRoundingCycles = 4;  // A vector, to bfloat16.
constexpr Index kLargestAccurateTile = 6;

double real(Index value) { return static_cast<double>(value); }

double product_cycles(const kernels::Kernels& kernels, Index rows, Index columns, Index depth, Index taps) {
  const Index width = width_for_rows(kernels, rows, columns);
  const Index row_tiles = ceil_div(rows, kernels.tile_rows[width]);
  const Index column_tiles = ceil_div(columns, width);
  const double high = real(rows) / real(row_tiles);
  const double wide = real(columns) / real(column_tiles);
  const double per_term = std::max({high * wide / 2, (high + wide) / 2 * 1.1, kFmaLatency});
  return kCallCycles + real(row_tiles * column_tiles) *
                           (per_term * real(depth) + high * wide + kTileCycles + kTapCycles * real(taps));
}

/// Fetching weights overlaps with arithmetic, but not perfectly.
double with_traffic(double cycles, double floats, const WeightTraffic& weights) {
  const double fetching = floats / weights.floats_per_cycle;
  return std::max(cycles, fetching) + 0.35 * std::min(cycles, fetching);
}

/// `pace` is the time of the arithmetic, as a share of a plain product's.
double direct_cycles(const kernels::Kernels& kernels, const ConvShape& shape, ImageAxis lanes,
                     const WeightTraffic& weights, double pace = 1) {
  if (lanes == kChannels && shape.is_depthwise()) {
    const Index pixels = shape.batch * shape.y.out * round_up(shape.x.out, kernels::Depthwise::kPixels);
    return kCallCycles + real(pixels * ceil_div(shape.groups, kernels.lanes)) * (0.6 * real(shape.taps()) + 3);
  }
  const bool pointwise = shape.taps() == 1 && shape.x.in == shape.x.out && shape.x.stride == 1;
  const std::vector<Window::Segment> across = shape.x.segments();
  double cycles = 0;
  for (const Window::Segment& y : shape.y.segments()) {
    for (const Window::Segment& x : across) {
      const Index depth = y.taps * x.taps * shape.in_channels;
      const Index pixels = y.count * x.count;
      if (lanes == kChannels) {
        const Index columns = ceil_div(shape.out_channels, kernels.lanes);
        cycles += real(shape.groups) * product_cycles(kernels, shape.batch * pixels, columns, depth, y.taps);
      } else {
        const Index columns = lanes == kBatch ? pixels * ceil_div(shape.batch, kernels.lanes)
                              : pointwise     ? shape.batch * ceil_div(pixels, kernels.lanes)
                                              : shape.batch * y.count * ceil_div(x.count, kernels.lanes);
        cycles += real(shape.groups) * product_cycles(kernels, shape.out_channels, columns, depth, y.taps);
      }
    }
  }
  cycles *= pace;
  const double floats = real(shape.groups * shape.taps() * shape.in_channels * shape.out_channels);
  if (weights.cached) {
    return cycles + (floats > 10 << 10 ? floats / kernels::kMostLanes : 0);  // From the second-level cache.
  }
  // As rows, weights are neither prefetched nor read in order.
  return lanes == kChannels ? with_traffic(cycles, floats, weights)
                            : cycles * (floats > kCachedFloats ? 1.5 : 1) + floats / weights.floats_per_cycle;
}

double pairs_cycles(const kernels::Kernels& kernels, const ConvShape& shape, const WeightTraffic& weights) {
  const Index rounded = shape.batch * shape.y.in * shape.x.in * ceil_div(shape.in_channels, kernels.lanes);
  return kCallCycles + kRoundingCycles * real(rounded) + direct_cycles(kernels, paired(shape), kChannels, weights);
}

double triples_cycles(const kernels::Kernels& kernels, const ConvShape& shape, const WeightTraffic& weights) {
  constexpr double kPace = 0.77;
  const double balancing = 20 + 4.5 * real(ceil_div(shape.in_channels, kernels.lanes));
  const double scaling_back = 3 * real(ceil_div(shape.out_channels, kernels.lanes));
  return (balancing + scaling_back) * real(shape.batch * shape.y.out * shape.x.out) +
         direct_cycles(kernels, shape, kChannels, weights, kPace);
}

double winograd_cycles(const kernels::Kernels& kernels, const ConvShape& shape, const WinogradShape& form,
                       ImageAxis lanes, const WeightTraffic& weights) {
  const Index samples = lanes == kBatch ? shape.batch : 1;
  const Index tiles = shape.batch / samples * form.tile_rows * form.tile_columns;
  const Index block = winograd_block(kernels, shape, form, lanes);
  const Index depth = form.phases * shape.in_channels;
  const double blocks = real(tiles) / real(block);
  const double product =
      lanes == kBatch ? product_cycles(kernels, shape.out_channels, block * ceil_div(samples, kernels.lanes), depth, 0)
                      : product_cycles(kernels, block, ceil_div(shape.out_channels, kernels.lanes), depth, 0);
  double cycles = blocks * real(form.positions()) * product;

  const double floats = real(form.positions() * depth * round_up(shape.out_channels, kernels.lanes));
  if (floats > kCachedFloats) {
    if (lanes != kChannels) cycles *= 2;
    constexpr double kLastLevelFloatsPerCycle = 5;
    const double again = real(ceil_div(tiles, block) - 1) * weights.floats_per_cycle / kLastLevelFloatsPerCycle;
    cycles = with_traffic(cycles, floats * (1 + again), weights);
  } else if (!weights.cached) {
    cycles += floats / weights.floats_per_cycle;
  }
  const double per_position = (form.two_axes ? 0.42 : 0.3) * real(form.size) + 0.3;
  const Index vectors = form.phases * ceil_div(shape.in_channels * samples, kernels.lanes) +
                        ceil_div(shape.out_channels * samples, kernels.lanes);
  return cycles + real(tiles) * (real(vectors) * (real(form.positions()) * per_position + 8) + 15);
}

}  // namespace

Method best_method(const kernels::Kernels& kernels, const ConvShape& shape, const LayerChoice& choice,
                   const WeightTraffic& weights) {
  const ImageAxis lanes = choice.lanes;
  Method best{.lanes = lanes, .cycles = direct_cycles(kernels, shape, lanes, weights)};
  if (lanes == kChannels && suits_pairs(kernels, shape)) {
    const double cycles = pairs_cycles(kernels, shape, weights);
    if (cycles < best.cycles) best = {.lanes = lanes, .in_pairs = true, .cycles = cycles};
  }
  if (lanes == kChannels && suits_triples(kernels, shape)) {
    const double cycles = triples_cycles(kernels, shape, weights);
    if (cycles < best.cycles) best = {.lanes = lanes, .by_triples = true, .cycles = cycles};
  }
  for (Index size = kernels::kSmallestTile; lanes != kWidth && size <= kernels::kLargestTile; ++size) {
    const auto form = WinogradShape::of(shape, size);
    if (!form || (form->two_axes && size > kLargestAccurateTile && !choice.may_round_more)) continue;
    const double cycles = winograd_cycles(kernels, shape, *form, lanes, weights);
    if (cycles < best.cycles) best = {.lanes = lanes, .winograd = size, .cycles = cycles};
  }
  return best;
}

}  // namespace netc::engine
