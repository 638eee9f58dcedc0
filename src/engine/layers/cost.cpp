// Estimates count instructions, on a core that does two vector multiply-adds and two loads in a cycle. What cannot be
// counted is in Machine. tests/engine/plans holds the choices that they lead to, and tools/benchmark checks those.

#include "engine/layers/cost.h"

#include <algorithm>

#include "engine/layers/winograd.h"
#include "kernels/winograd_points.h"

namespace netc::engine {
namespace {

constexpr double kMultiplyAddLatency = 4;  // Cycles. A tile with few sums waits that long for each term.
constexpr double kCallCycles = 60;         // To describe a product to the microkernel, and for it to find its tiles.
constexpr double kRunCycles = 2;           // To start each run of terms in a tile.
constexpr double kUnhiddenShare = 0.35;    // Of the shorter of arithmetic and fetching, when the two overlap.

double real(Index value) { return static_cast<double>(value); }

class Estimator {
 public:
  Estimator(const Machine& machine, ImageAxis lanes, const WeightTraffic& weights)
      : machine_(machine), kernels_(*machine.kernels), lanes_(lanes), weights_(weights) {}

  /// `pace` is the time of the arithmetic, as a share of a plain product's.
  [[nodiscard]] double direct(const ConvShape& shape, double pace = 1) const {
    const std::vector<Window::Segment> across = shape.x.segments();
    double cycles = 0;
    for (const Window::Segment& y : shape.y.segments()) {
      for (const Window::Segment& x : across) cycles += pace * real(shape.groups) * region(shape, y, x);
    }
    const double floats = real(shape.weights());
    if (weights_.cached) {  // The second-level cache gives a line in each cycle.
      return cycles + (shape.weights() > machine_.first_level_floats ? floats / kernels::kMostLanes : 0);
    }
    if (lanes_ == kChannels) return overlapped(cycles, floats);
    // As rows, weights are neither prefetched nor read in order, and are read again for every few columns.
    constexpr double kUncachedRowsPace = 1.5;
    return cycles * (shape.weights() > machine_.cached_floats ? kUncachedRowsPace : 1) +
           floats / weights_.floats_per_cycle;
  }

  [[nodiscard]] double depthwise(const ConvShape& shape) const {
    constexpr double kTapCycles = 0.6;   // A multiply-add, and its share of the loads.
    constexpr double kOutputCycles = 3;  // The bias, the epilogue and the store.
    const Index pixels = shape.batch * shape.y.out * round_up(shape.x.out, kernels::Depthwise::kPixels);
    return kCallCycles + real(pixels) * vectors(shape.groups) * (kTapCycles * real(shape.taps()) + kOutputCycles);
  }

  [[nodiscard]] double bfloat16_dot(ConvShape shape) const {
    constexpr double kRoundingCycles = 4;  // For each vector of the input.
    const double rounding = kRoundingCycles * real(shape.batch * shape.y.in * shape.x.in) * vectors(shape.in_channels);
    shape.in_channels = ceil_div(shape.in_channels, 2);
    return kCallCycles + rounding + direct(shape);
  }

  [[nodiscard]] double inner_product(const ConvShape& shape) const {
    constexpr double kRowCycles = 20;         // Four sums across lanes, and the row's scale and tolerance.
    constexpr double kBalancingCycles = 4.5;  // Two passes over each vector of the input.
    constexpr double kCorrectionCycles = 3;   // For each vector of the output.
    const double per_row =
        kRowCycles + kBalancingCycles * vectors(shape.in_channels) + kCorrectionCycles * vectors(shape.out_channels);
    return per_row * real(shape.positions()) + direct(shape, machine_.inner_product_pace);
  }

  [[nodiscard]] double winograd(const ConvShape& shape, const WinogradShape& form) const {
    const Index samples = lanes_ == kBatch ? shape.batch : 1;
    const Index tiles = shape.batch / samples * form.tile_rows * form.tile_columns;
    const double inputs = real(form.phases) * vectors(shape.in_channels * samples);
    const double outputs = vectors(shape.out_channels * samples);

    // A transform loads and stores each position, and takes about size / 3 operations on it along each axis.
    const double per_position = (form.two_axes ? 0.42 : 0.3) * real(form.size) + 0.3;
    const Index rows = winograd_block(machine_, shape, form, lanes_) / form.tile_columns;
    const double halo = form.stacked_rows > 1 ? real(rows + form.stacked_rows - 1) / real(rows) : 1;
    constexpr double kVectorCycles = 8;  // To find one vector of one tile.
    constexpr double kTileCycles = 15;
    const double transforms =
        (halo * inputs + outputs) * (real(form.positions()) * per_position + kVectorCycles) + kTileCycles;

    constexpr double kNormCycles = 1.5;  // For each vector of the input.
    constexpr double kTestCycles = 24;   // For each vector of pixels, or of samples.
    const double pixels = real(shape.batch / samples * shape.y.out * shape.x.out);
    const double guard = pixels * (kNormCycles * inputs + kTestCycles * real(samples) / real(kernels_.lanes));
    return winograd_products(shape, form, tiles, samples) + real(tiles) * transforms + guard + 4 * machine_.step_cycles;
  }

 private:
  [[nodiscard]] double vectors(Index floats) const { return real(ceil_div(floats, kernels_.lanes)); }

  /// Of `columns` vectors, with the depth in `runs` pieces.
  [[nodiscard]] double product(Index rows, Index columns, Index depth, Index runs) const {
    const Index width =
        lanes_ == kChannels ? even_share(columns, kernels_.panel_vectors) : width_for_rows(kernels_, rows, columns);
    const Index row_tiles = ceil_div(rows, kernels_.tile_rows[width]);
    const Index column_tiles = ceil_div(columns, width);
    const double high = real(rows) / real(row_tiles);
    const double wide = real(columns) / real(column_tiles);
    const double multiplying = high * wide / 2;
    const double loading = (high + wide) / 2 * 1.1;  // Loads seldom reach their peak.
    const double per_term = std::max({multiplying, loading, kMultiplyAddLatency});
    const double per_tile = per_term * real(depth) + high * wide + machine_.tile_cycles + kRunCycles * real(runs);
    return kCallCycles + real(row_tiles * column_tiles) * per_tile;
  }

  [[nodiscard]] double region(const ConvShape& shape, const Window::Segment& y, const Window::Segment& x) const {
    const Index depth = y.taps * x.taps * shape.in_channels;
    const Index pixels = y.count * x.count;
    if (lanes_ == kChannels) {
      return product(shape.batch * pixels, ceil_div(shape.out_channels, kernels_.lanes), depth, y.taps);
    }
    Index columns = shape.batch * y.count * ceil_div(x.count, kernels_.lanes);
    if (shape.taps() == 1 && shape.x.is_pointwise()) columns = shape.batch * ceil_div(pixels, kernels_.lanes);
    if (lanes_ == kBatch) columns = pixels * ceil_div(shape.batch, kernels_.lanes);
    return product(shape.out_channels, columns, depth, y.taps);
  }

  /// Arithmetic, with weights being fetched meanwhile.
  [[nodiscard]] double overlapped(double cycles, double floats) const {
    const double fetching = floats / weights_.floats_per_cycle;
    return std::max(cycles, fetching) + kUnhiddenShare * std::min(cycles, fetching);
  }

  [[nodiscard]] double winograd_products(const ConvShape& shape, const WinogradShape& form, Index tiles,
                                         Index samples) const {
    const Index block = winograd_block(machine_, shape, form, lanes_);
    const double one = lanes_ == kBatch
                           ? product(shape.out_channels, block * ceil_div(samples, kernels_.lanes), form.depth, 0)
                           : product(block, ceil_div(shape.out_channels, kernels_.lanes), form.depth, 0);
    const double cycles = real(tiles) / real(block) * real(form.positions()) * one;
    const Index floats = form.positions() * form.depth * round_up(shape.out_channels, kernels_.lanes);
    if (floats <= machine_.cached_floats) {
      return cycles + (weights_.cached ? 0 : real(floats) / weights_.floats_per_cycle);
    }
    // The first block fetches the weights from wherever they live, and the others from the last-level cache. As rows
    // they come out of order, at half the pace.
    const double again =
        real(ceil_div(tiles, block) - 1) * weights_.floats_per_cycle / machine_.last_level_floats_per_cycle;
    return overlapped(cycles * (lanes_ == kChannels ? 1 : 2), real(floats) * (1 + again));
  }

  const Machine& machine_;
  const kernels::Kernels& kernels_;
  ImageAxis lanes_;
  WeightTraffic weights_;
};

bool suits_bfloat16_dot(const kernels::Kernels& kernels, const ConvShape& shape) {
  return kernels.bfloat16_dot_product != nullptr && shape.is_bfloat16 && shape.groups == 1 && shape.taps() > 0 &&
         shape.in_channels > kFewChannels;
}

bool suits_inner_product(const kernels::Kernels& kernels, const ConvShape& shape) {
  // With fewer rows, balancing the weights would cost a short job more than it saves. With fewer columns than its tile
  // has, the kernel would wait for its loads.
  constexpr Index kLeastRows = 24;
  return kernels.inner_product != nullptr && shape.groups == 1 && shape.is_whole_layer && shape.y.is_pointwise() &&
         shape.x.is_pointwise() && shape.positions() >= kLeastRows && shape.in_channels >= kernels.lanes &&
         ceil_div(shape.out_channels, kernels.lanes) >= kernels.inner_product->panel_vectors;
}

}  // namespace

std::vector<Candidate> candidates(const Machine& machine, const ConvShape& shape, ImageAxis lanes,
                                  const WeightTraffic& weights) {
  const Estimator estimate(machine, lanes, weights);
  if (lanes == kChannels && shape.is_depthwise()) return {{method::Depthwise{}, estimate.depthwise(shape)}};

  constexpr Index kFewPositions = 8;
  const bool waits_for_weights = lanes == kChannels && !weights.cached && shape.positions() <= kFewPositions;
  std::vector<Candidate> found{{method::Direct{.keeps_16_bits = waits_for_weights}, estimate.direct(shape)}};
  if (lanes == kChannels && suits_bfloat16_dot(*machine.kernels, shape)) {
    found.push_back({method::Bfloat16Dot{}, estimate.bfloat16_dot(shape)});
  }
  if (lanes == kChannels && suits_inner_product(*machine.kernels, shape)) {
    found.push_back({method::InnerProduct{}, estimate.inner_product(shape)});
  }
  for (Index size = kernels::kSmallestTile; lanes != kWidth && size <= kernels::kLargestTile; ++size) {
    for (const bool two_axes : {false, true}) {
      const method::Winograd tiles{size, two_axes};
      const auto form = WinogradShape::of(shape, tiles);
      if (!form) continue;
      // Its guard keeps the direct sum's weights too.
      const Index extra_floats = form->positions() * form->depth * shape.out_channels;
      found.push_back({tiles, estimate.winograd(shape, *form), extra_floats});
    }
  }
  return found;
}

}  // namespace netc::engine
