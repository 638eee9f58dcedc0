#include "engine/layers/winograd_filter.h"

#include <cmath>

#include "engine/lines.h"
#include "kernels/winograd_points.h"

namespace netc::engine {
namespace {

/// What a tap contributes to a position: the filter's polynomial at that point, over the point's Lagrange denominator.
double contribution(Index size, Index taps, Index position, Index tap) {
  if (position == size - 1) return tap == taps - 1 ? 1 : 0;
  const auto point = [&](Index index) {
    if (index >= 2 * kernels::point_pairs(size)) return 0.0;
    return (index % 2 == 0 ? 1 : -1) * kernels::winograd_point(size, index / 2);
  };
  double result = std::pow(point(position), static_cast<double>(tap));
  for (Index other = 0; other < size - 1; ++other) {
    if (other != position) result /= point(position) - point(other);
  }
  return result;
}

/// [positions, phases, taps]
std::vector<float> transform_matrix(const ConvShape& shape, const WinogradShape& form) {
  const Index taps = form.size - form.outputs + 1;
  const Index height = form.two_axes ? form.size : 1;
  std::vector<float> matrix(form.positions() * form.phases * shape.taps());
  for (Index position = 0; position < form.positions(); ++position) {
    for (Index tap = 0; tap < shape.taps(); ++tap) {
      const Index y = tap / shape.x.taps;
      const Index x = tap % shape.x.taps;
      const Index phase = y % shape.y.stride * shape.x.stride + x % shape.x.stride;
      const double down = form.two_axes ? contribution(form.size, taps, position % height, y / shape.y.stride) : 1;
      const double across = contribution(form.size, taps, position / height, x / shape.x.stride);
      matrix[(position * form.phases + phase) * shape.taps() + tap] = static_cast<float>(down * across);
    }
  }
  return matrix;
}

}  // namespace

const float* pack_winograd_filter(Planner& planner, const Convolution& conv, const WinogradShape& form,
                                  const Panels& matrix, Index first_output) {
  const kernels::Kernels& kernels = planner.kernels();
  const Index taps = conv.shape.taps();
  const Index tap_floats = conv.shape.in_channels * matrix.width;
  const std::vector<float> transform = transform_matrix(conv.shape, form);
  std::vector<kernels::Line> rows;
  for (Index row = 0; row < form.positions() * form.phases; ++row) {
    rows.push_back({row * taps, row / form.phases * matrix.floats() + row % form.phases * tap_floats});
  }
  const std::vector<kernels::Line> columns = columns_of(tap_floats, kernels.lanes);

  float* const packed = planner.constant_memory(checked_multiply(form.positions(), matrix.floats()));
  const Tensor panel = Tensor::allocate(DType::Float32, {taps, tap_floats});
  const kernels::Tap sum{0, 0, taps};
  for (Index first = 0; first < matrix.outputs; first += matrix.width) {
    if (first_output + first + matrix.width > conv.shape.out_channels) {
      std::fill_n(panel.as<float>(), taps * tap_floats, 0.F);
    }
    pack_panel(kernels, conv.filter, 0, first_output + first, matrix.width, panel.as<float>());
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
  return packed;
}

}  // namespace netc::engine
