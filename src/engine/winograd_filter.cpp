#include "engine/winograd_filter.h"

#include <cmath>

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
  std::vector<kernels::Line> columns;
  for (Index at = 0; at < tap_floats; at += kernels.lanes) columns.push_back({at, at, kernels.lanes});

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
      kernels.product({transform.data(), &rows[row], std::min(height, std::ssize(rows) - row), 1, panel.as<float>(),
                       columns.data(), std::ssize(columns), tap_floats, kernels.panel_vectors, &sum, 1,
                       packed + first * matrix.depth});
    }
  }
  return packed;
}

void repair_output(const kernels::Kernels& kernels, const Frame& frame, const Convolution& conv,
                   const std::array<Index, 4>& at) {
  const auto [sample, channel, y, x] = at;
  const ConvShape& shape = conv.shape;
  const Tensor& weight = conv.filter.weight;
  const Strides& out = conv.out.strides;
  float sum = 0;
  for (Index tap = 0; tap < shape.taps() && !std::isnan(sum); ++tap) {
    const Index i = tap / shape.x.taps;
    const Index j = tap % shape.x.taps;
    const Index row = y * shape.y.stride - shape.y.padding + i;
    const Index column = x * shape.x.stride - shape.x.padding + j;
    if (row < 0 || row >= shape.y.in || column < 0 || column >= shape.x.in) continue;
    const float* factor =
        weight.as<float>() + channel * weight.strides[1] + i * weight.strides[3] + j * weight.strides[4];
    for (const auto& [view, repeats] : conv.in) {
      const Strides& in = view.strides;
      const float* const pixel =
          frame.at(view) + sample * in[kBatch] + row / repeats[0] * in[kHeight] + column / repeats[1] * in[kWidth];
      for (Index c = 0; c < view.shape[kChannels]; ++c, factor += weight.strides[2]) {
        sum += pixel[c * in[kChannels]] * *factor;
      }
    }
  }
  if (!conv.filter.scale.empty()) sum *= conv.filter.scale[channel];
  if (!conv.filter.bias.empty()) sum += conv.filter.bias[channel];

  // A product of no terms applies the epilogue.
  const kernels::Line line{0, 0, 1};
  const Index offset = sample * out[kBatch] + channel * out[kChannels] + y * out[kHeight] + x * out[kWidth];
  kernels::Product finish{&sum,
                          &line,
                          1,
                          0,
                          &sum,
                          &line,
                          1,
                          0,
                          1,
                          nullptr,
                          0,
                          frame.at(conv.out) + offset,
                          kernels::Product::RowBias,
                          &sum,
                          conv.epilogue};
  finish.epilogue.operand = frame.at(conv.operand, offset);
  kernels.product(finish);
}

}  // namespace netc::engine
