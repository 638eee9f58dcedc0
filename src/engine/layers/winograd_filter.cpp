// The algebra of Winograd's tiles: which sizes suit a convolution, what they do to errors, and the filter's transform.

#include <cmath>
#include <numeric>

#include "base/text.h"
#include "engine/layers/winograd.h"
#include "kernels/winograd_points.h"

namespace netc::engine {
namespace {

double real(Index value) { return static_cast<double>(value); }

/// Of any position but the last, which stands for infinity.
double point(Index size, Index position) {
  if (position >= 2 * kernels::point_pairs(size)) return 0;
  return (position % 2 == 0 ? 1 : -1) * kernels::winograd_point(size, position / 2);
}

/// What coefficient `power` of a polynomial with `count` of them adds to its value at a position. At infinity, only the
/// last one counts. These are the entries of A.
double evaluation(Index size, Index position, Index power, Index count) {
  if (position == size - 1) return power == count - 1 ? 1 : 0;
  return std::pow(point(size, position), real(power));
}

/// An entry of G: the same, over the point's Lagrange denominator.
double filter_entry(Index size, Index position, Index tap, Index taps) {
  double entry = evaluation(size, position, tap, taps);
  for (Index other = 0; position < size - 1 && other < size - 1; ++other) {
    if (other != position) entry /= point(size, position) - point(size, other);
  }
  return entry;
}

/// A row of B: the coefficients of the polynomial that vanishes at all the other finite points.
std::vector<double> input_row(Index size, Index position) {
  std::vector<double> row(size);
  row[0] = 1;
  for (Index other = 0; other < size - 1; ++other) {
    if (other == position) continue;
    for (Index power = size - 1; power >= 0; --power) {
      row[power] = (power > 0 ? row[power - 1] : 0) - point(size, other) * row[power];
    }
  }
  return row;
}

/// G for all of a filter's taps: [positions, stacked rows * phases, taps]. Positions are ordered by column.
std::vector<float> filter_transform(const ConvShape& shape, const WinogradShape& form) {
  const Index height = form.two_axes ? form.size : 1;
  const Index parts = form.stacked_rows * form.phases;
  std::vector<float> matrix(form.positions() * parts * shape.taps());
  for (Index position = 0; position < form.positions(); ++position) {
    for (Index tap = 0; tap < shape.taps(); ++tap) {
      const Index y = tap / shape.x.taps + (form.two_axes ? form.leading_zeros(shape.y) : 0);
      const Index x = tap % shape.x.taps + form.leading_zeros(shape.x);
      const Index part = (form.two_axes ? y % shape.y.stride : y) * shape.x.stride + x % shape.x.stride;
      const double down =
          form.two_axes ? filter_entry(form.size, position % height, y / shape.y.stride, form.taps()) : 1;
      const double across = filter_entry(form.size, position / height, x / shape.x.stride, form.taps());
      matrix[(position * parts + part) * shape.taps() + tap] = static_cast<float>(down * across);
    }
  }
  return matrix;
}

/// The transform is itself a product, of G and a panel of weights as [taps, inputs * outputs].
void transform_share(const kernels::Kernels& kernels, const Tensor& weight, const std::vector<float>& scale,
                     const ConvShape& shape, const WinogradShape& form, Index first_output, const Panels& matrix,
                     float* packed) {
  const Index taps = shape.taps();
  const Index tap_floats = shape.in_channels * matrix.width;
  const std::vector<float> transform = filter_transform(shape, form);
  const Index parts = form.stacked_rows * form.phases;
  std::vector<kernels::Line> rows;
  for (Index row = 0; row < form.positions() * parts; ++row) {
    rows.push_back({row * taps, row / parts * matrix.floats() + row % parts * tap_floats});
  }
  const std::vector<kernels::Line> columns = columns_of(tap_floats, kernels.lanes);

  const Tensor panel = Tensor::allocate(DType::Float32, {taps, tap_floats});
  const kernels::Tap sum{.depth = taps};
  for (Index first = 0; first < matrix.outputs; first += matrix.width) {
    if (first_output + first + matrix.width > shape.out_channels) {
      std::fill_n(panel.as<float>(), taps * tap_floats, 0.F);
    }
    write_panel(kernels, weight, scale, 0, first_output + first, matrix.width, panel.as<float>());
    // A few rows at a time, so that the stores are a few long streams.
    const Index height = kernels.tile_rows[kernels.panel_vectors];
    for (Index row = 0; row < std::ssize(rows); row += height) {
      kernels.product({.scalars = {transform.data(), &rows[row], std::min(height, std::ssize(rows) - row), 1},
                       .vectors = {panel.as<float>(), columns.data(), std::ssize(columns), tap_floats},
                       .panel_width = kernels.panel_vectors,
                       .taps = &sum,
                       .tap_count = 1,
                       .out = packed + first * matrix.depth});
    }
  }
}

/// A deep stack may err five times as much as PyTorch's direct sums do, and each layer passes on the errors of those
/// before it alike. So the tiles' errors must be within that of a direct sum's, here with a fifth to spare.
bool keeps_depth_promise(const ConvShape& shape, const WinogradShape& form) {
  constexpr double kMostErrorRatio = 4;
  const double taps = std::pow(real(form.taps()), form.two_axes ? 2 : 1);
  const double direct_roundings = real(shape.taps() * shape.in_channels) / 2;
  return form.mean_noise_gain() * form.roundings() <= kMostErrorRatio * kMostErrorRatio * taps * direct_roundings;
}

}  // namespace

std::optional<WinogradShape> WinogradShape::of(const ConvShape& shape, const method::Winograd& tiles) {
  const auto [size, two_axes] = tiles;
  const Window& y = shape.y;
  const Window& x = shape.x;
  const Index taps = ceil_div(x.taps, x.stride);
  const Index outputs = size - taps + 1;
  if (shape.groups > 1 || taps < 2 || outputs < 2 || x.dilation > 1 || y.taps == 0) return std::nullopt;
  if (two_axes && (ceil_div(y.taps, y.stride) != taps || y.dilation > 1 || size > kernels::kLargestSquareTile)) {
    return std::nullopt;
  }
  // Only the position at infinity reads a tile's last input, and only the last output reads that position. In a larger
  // tile, outputs also read later inputs, whose shares cancel but for rounding.
  if (shape.is_causal && outputs > 2) return std::nullopt;
  // Stacked rows must be adjacent, and a block of them spans the image's width.
  constexpr Index kMostStackedColumns = 32;
  const Index stacked_rows = two_axes ? 1 : y.taps;
  if (stacked_rows > 1 && (y.stride > 1 || y.dilation > 1 || stacked_rows > kernels::kLargestTile ||
                           x.out > kMostStackedColumns * outputs)) {
    return std::nullopt;
  }
  const Index phases = x.stride * (two_axes ? y.stride : 1);
  const WinogradShape form{.size = size,
                           .outputs = outputs,
                           .two_axes = two_axes,
                           .phases = phases,
                           .stacked_rows = stacked_rows,
                           .depth = stacked_rows * phases * shape.in_channels,
                           .tile_rows = two_axes ? ceil_div(y.out, outputs) : y.out,
                           .tile_columns = ceil_div(x.out, outputs)};
  return keeps_depth_promise(shape, form) ? std::optional(form) : std::nullopt;
}

std::vector<double> WinogradShape::noise_gains() const {
  std::vector<double> gains(outputs * size);
  for (Index position = 0; position < size; ++position) {
    double filter_gain = 0;
    for (Index tap = 0; tap < taps(); ++tap) filter_gain += std::pow(filter_entry(size, position, tap, taps()), 2);
    const std::vector<double> inputs = input_row(size, position);
    for (Index output = 0; output < outputs; ++output) {
      const double share = evaluation(size, position, output, outputs);
      for (Index input = 0; input < size; ++input) {
        gains[output * size + input] += filter_gain * std::pow(share * inputs[input], 2);
      }
    }
  }
  return gains;
}

double WinogradShape::mean_noise_gain() const {
  // Choosing a plan asks for this many thousands of times.
  static const auto kByTile = [] {
    std::array<std::array<double, kernels::kLargestTile>, kernels::kLargestTile + 1> table{};
    for (Index tile = kernels::kSmallestTile; tile <= kernels::kLargestTile; ++tile) {
      for (Index count = 2; count < tile; ++count) {
        const std::vector<double> gains = WinogradShape{.size = tile, .outputs = count}.noise_gains();
        table[tile][count] = std::accumulate(gains.begin(), gains.end(), 0.0) / real(count);
      }
    }
    return table;
  }();
  const double gain = kByTile[size][outputs];
  return two_axes ? gain * gain : gain;
}

double WinogradShape::roundings() const {
  // On average a term is part of half of its slice's partial sums. The three transforms round it about four times each.
  return real(slice_depth()) / 2 + 12;
}

const WinogradFilter& pack_winograd(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter,
                                    const ConvShape& shape, const WinogradShape& form, ImageAxis lanes) {
  constexpr Index kShareChannels = 64;
  const Index share =
      lanes == kBatch ? shape.out_channels : even_share(shape.out_channels, kShareChannels, kernels.lanes);
  const std::string format =
      formatted("winograd {} {}x{} by {}", form.positions(), shape.y.stride, shape.x.stride, share);
  return store.find_or_pack(filter.key(format), [&](ConstantMemory& memory) {
    const Tensor weight = filter.load();
    WinogradFilter packed;
    for (Index first = 0; first < shape.out_channels; first += share) {
      const Panels matrix(kernels, form.depth, std::min(share, shape.out_channels - first));
      float* const weights = memory.allocate(checked_multiply(form.positions(), matrix.floats()));
      transform_share(kernels, weight, filter.scale, shape, form, first, matrix, weights);
      packed.shares.push_back({first, matrix, weights});
    }
    return packed;
  });
}

}  // namespace netc::engine
