#include "engine/layers/winograd_repair.h"

#include <cmath>

namespace netc::engine {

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
  kernels::Product finish{.scalars = {&sum, &line, 1},
                          .vectors = {&sum, &line, 1},
                          .panel_width = 1,
                          .out = frame.at(conv.out) + offset,
                          .start = kernels::Product::RowBias,
                          .bias = &sum,
                          .epilogue = conv.epilogue};
  finish.epilogue.operand = frame.at(conv.operand, offset);
  kernels.product(finish);
}

}  // namespace netc::engine
