#include "engine/layers/pairs.h"

#include <utility>

#include "engine/steps/convert.h"

namespace netc::engine {
namespace {

/// As Filter::weight, with the scale applied. Its elements are floats only in name.
Tensor paired_weight(const kernels::Kernels& kernels, const Filter& filter) {
  const Tensor inputs_last = seen_through(filter.weight, layout_of(filter.weight).permuted({0, 1, 3, 4, 2}));
  Shape shape = inputs_last.shape;
  const Index channels = std::exchange(shape.back(), ceil_div(shape.back(), 2));
  Tensor pairs;
  if (filter.scale.empty() && channels % 2 == 0) {
    pairs = {DType::Float32, shape, row_major_strides(shape), to_row_major(inputs_last, DType::BFloat16).data};
  } else {
    pairs = Tensor::allocate(DType::Float32, shape);
    for (Index output = 0; output < shape[1]; ++output) {
      std::vector<float> values = to_floats(seen_through(inputs_last, layout_of(inputs_last).sliced(1, output, 1)));
      for (float& value : values) value *= filter.scale.empty() ? 1 : filter.scale[output];
      round_to_pairs(kernels, values.data(), shape[2] * shape[3], channels,
                     pairs.as<float>() + output * pairs.strides[1]);
    }
  }
  return seen_through(pairs, layout_of(pairs).permuted({0, 1, 4, 2, 3}));
}

}  // namespace

// A product of one column has no use for it, and applies activations, which Kernels::pair_product does not.
bool suits_pairs(const kernels::Kernels& kernels, const ConvShape& shape) {
  return kernels.pair_product != nullptr && shape.is_bfloat16 && shape.groups == 1 && shape.taps() > 0 &&
         shape.in_channels > kFewChannels && shape.out_channels > kernels.lanes;
}

ConvShape paired(ConvShape shape) {
  shape.in_channels = ceil_div(shape.in_channels, 2);
  return shape;
}

Convolution paired(Planner& planner, Convolution conv) {
  conv.shape = paired(conv.shape);
  conv.in = {{emit_pairs(planner, conv.in[0].view, kChannels)}};
  conv.filter = {.weight = paired_weight(planner.kernels(), conv.filter), .bias = conv.filter.bias};
  return conv;
}

}  // namespace netc::engine
