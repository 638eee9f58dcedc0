#include "engine/layers/filter.h"

#include "engine/constants.h"
#include "engine/copy.h"
#include "engine/steps/convert.h"

namespace netc::engine {
namespace {

PanelFilter pack_as(ConstantMemory& memory, const kernels::Kernels& kernels, const Tensor& weight,
                    const std::vector<float>& scale, DType dtype, kernels::ProductKernel product) {
  const Shape& shape = weight.shape;
  const Panels matrix(kernels, shape[2] * shape[3] * shape[4], shape[1]);
  const Index per_float = size_of(DType::Float32) / size_of(dtype);
  float* const packed = memory.allocate(checked_multiply(shape[0], matrix.floats()) / per_float);
  std::vector<float> wide(per_float > 1 ? matrix.depth * matrix.width : 0);
  for (Index group = 0; group < shape[0]; ++group) {
    for (Index first = 0; first < matrix.outputs; first += matrix.width) {
      float* const panel = packed + (group * matrix.floats() + first * matrix.depth) / per_float;
      write_panel(kernels, weight, scale, group, first, matrix.width, wide.empty() ? panel : wide.data());
      if (!wide.empty()) kernels.convert(DType::Float32, wide.data(), dtype, panel, std::ssize(wide));
    }
  }
  return {matrix, packed, product, per_float};
}

/// The weight with its scale applied, and with pairs of inputs as its inputs. Its elements are floats only in name.
Tensor as_bfloat16_pairs(const kernels::Kernels& kernels, const Tensor& weight, const std::vector<float>& scale) {
  const Tensor inputs_last = as_strided(weight, layout_of(weight).permuted({0, 1, 3, 4, 2}));
  const Index channels = weight.shape[2];
  Shape shape = inputs_last.shape;
  shape.back() = ceil_div(channels, 2);
  Tensor pairs;
  if (scale.empty() && channels % 2 == 0) {
    pairs = {DType::Float32, shape, row_major_strides(shape), to_row_major(inputs_last, DType::BFloat16).data};
  } else {
    pairs = Tensor::allocate(DType::Float32, shape);
    for (Index output = 0; output < shape[1]; ++output) {
      std::vector<float> values = to_floats(as_strided(inputs_last, layout_of(inputs_last).sliced(1, output, 1)));
      for (float& value : values) value *= scale.empty() ? 1 : scale[output];
      round_to_bfloat16_pairs(kernels, values.data(), shape[2] * shape[3], channels,
                              pairs.as<float>() + output * pairs.strides[1]);
    }
  }
  return as_strided(pairs, layout_of(pairs).permuted({0, 1, 4, 2, 3}));
}

}  // namespace

const PanelFilter& pack_panels(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter,
                               bool keeps_16_bits) {
  const auto pack_floats = [&](ConstantMemory& memory) {
    return pack_as(memory, kernels, filter.load(), filter.scale, DType::Float32, kernels.product);
  };
  if (!keeps_16_bits || !filter.scale.empty()) return store.find_or_pack(filter.key("panels"), pack_floats);
  return store.find_or_pack(filter.key("panels as stored"), [&](ConstantMemory& memory) {
    const Tensor weight = filter.load();
    kernels::ProductKernel narrow = nullptr;
    if (weight.dtype == DType::Float16) narrow = kernels.float16_product;
    if (weight.dtype == DType::BFloat16) narrow = kernels.bfloat16_product;
    if (narrow == nullptr) return pack_panels(store, kernels, filter);
    return pack_as(memory, kernels, weight, {}, weight.dtype, narrow);
  });
}

const PanelFilter& pack_bfloat16_pairs(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter) {
  return store.find_or_pack(filter.key("bfloat16 pairs"), [&](ConstantMemory& memory) {
    const Tensor pairs = as_bfloat16_pairs(kernels, filter.load(), filter.scale);
    return pack_as(memory, kernels, pairs, {}, DType::Float32, kernels.bfloat16_dot_product);
  });
}

const float* pack_bias(WeightStore& store, const std::vector<float>& bias) {
  return store.find_or_pack({.format = "bias", .values = bias}, [&](ConstantMemory& memory) {
    float* const packed = memory.allocate(std::ssize(bias));
    std::ranges::copy(bias, packed);
    return packed;
  });
}

void write_panel(const kernels::Kernels& kernels, const Tensor& weight, const std::vector<float>& scale, Index group,
                 Index first_output, Index width, float* panel) {
  const Index outputs = std::min(width, weight.shape[1] - first_output);
  Tensor part = as_strided(weight, layout_of(weight).sliced(0, group, 1).sliced(1, first_output, outputs));
  const Index depth = element_count(part.shape) / outputs;
  if (depth == 0) return;
  if (part.dtype != DType::Float32 || !part.is_aligned()) part = to_row_major(part, DType::Float32);
  const Index tap_floats = part.shape[2] * width;
  const View packed{.shape = part.shape, .strides = {0, 1, width, part.shape[4] * tap_floats, tap_floats}};
  Copy(layout_of(part), packed).run_all(kernels, part.as<float>(), panel);

  if (scale.empty()) return;
  const std::array<kernels::MapOperand, 2> operands{{
      {.data = panel, .row_stride = width},
      {.data = &scale[group * weight.shape[1] + first_output], .row_stride = 0},
  }};
  const kernels::Stage multiply{.function = Function::Multiply, .arguments = {0, 1}};
  kernels.map({.operands = operands.data(),
               .stages = &multiply,
               .stage_count = 1,
               .out = panel,
               .out_stride = width,
               .rows = depth,
               .length = outputs});
}

}  // namespace netc::engine
