#include "engine/layers/filter.h"

#include "engine/copy.h"

namespace netc::engine {

std::vector<float> to_floats(const Tensor& tensor) {
  const Tensor dense = to_row_major(tensor, DType::Float32);
  return {dense.as<float>(), dense.as<float>() + element_count(dense.shape)};
}

Panels::Panels(const kernels::Kernels& kernels, Index matrix_depth, Index matrix_outputs, Index most_vectors)
    : depth(matrix_depth),
      outputs(matrix_outputs),
      vectors(even_share(ceil_div(outputs, kernels.lanes), most_vectors)),
      width(vectors * kernels.lanes) {}

std::vector<kernels::Line> Panels::as_columns() const {
  const Index lanes = width / vectors;
  std::vector<kernels::Line> lines;
  for (Index first = 0; first < outputs; first += lanes) {
    lines.push_back({first / width * depth * width + first % width, first, std::min(lanes, outputs - first)});
  }
  return lines;
}

std::vector<kernels::Line> Panels::as_rows(Index out_stride) const {
  std::vector<kernels::Line> lines(outputs);
  for (Index i = 0; i < outputs; ++i) lines[i] = {i / width * depth * width + i % width, i * out_stride};
  return lines;
}

void pack_panel(const kernels::Kernels& kernels, const Filter& filter, Index group, Index first_output, Index width,
                float* panel) {
  const Index outputs = std::min(width, filter.weight.shape[1] - first_output);
  Tensor part =
      seen_through(filter.weight, layout_of(filter.weight).sliced(0, group, 1).sliced(1, first_output, outputs));
  const Index depth = element_count(part.shape) / outputs;
  if (depth == 0) return;
  if (part.dtype != DType::Float32 || !part.is_aligned()) {
    part = to_row_major(part, DType::Float32);
  }
  const Index tap_floats = part.shape[2] * width;
  const View packed{.shape = part.shape, .strides = {0, 1, width, part.shape[4] * tap_floats, tap_floats}};
  Copy(layout_of(part), packed).run_all(kernels, part.as<float>(), panel);

  if (filter.scale.empty()) return;
  const float* const scale = &filter.scale[group * filter.weight.shape[1] + first_output];
  const std::array<kernels::Operand, 2> operands{{{panel, width, false}, {scale, 0, false}}};
  const kernels::Stage multiply{.function = Function::Multiply, .x = 0, .y = 1};
  kernels.map({operands.data(), &multiply, 1, panel, width, depth, outputs});
}

float* pack_filter(Planner& planner, const Filter& filter, const Panels& panels, DType dtype) {
  const kernels::Kernels& kernels = planner.kernels();
  const Index groups = filter.weight.shape[0];
  const Index per_float = size_of(DType::Float32) / size_of(dtype);
  float* const packed = planner.constant_memory(checked_multiply(groups, panels.floats()) / per_float);
  std::vector<float> wide(per_float > 1 ? panels.depth * panels.width : 0);
  for (Index group = 0; group < groups; ++group) {
    for (Index first = 0; first < panels.outputs; first += panels.width) {
      float* const panel = packed + (group * panels.floats() + first * panels.depth) / per_float;
      pack_panel(kernels, filter, group, first, panels.width, wide.empty() ? panel : wide.data());
      if (!wide.empty()) kernels.convert(DType::Float32, wide.data(), dtype, panel, std::ssize(wide));
    }
  }
  return packed;
}

const float* pack_bias(Planner& planner, const Filter& filter, Index repeats) {
  float* const packed = planner.constant_memory(filter.weight.shape[0] * filter.weight.shape[1] * repeats);
  for (Index i = 0; i < std::ssize(filter.bias); ++i) std::fill_n(packed + i * repeats, repeats, filter.bias[i]);
  return packed;
}

}  // namespace netc::engine
