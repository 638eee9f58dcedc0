#pragma once

// A layer's weights, from the file's layout to the microkernel's.

#include "engine/planner.h"

namespace netc::engine {

struct Filter {
  Tensor weight;             ///< [groups, outputs, inputs, height, width], with any strides and dtype.
  std::vector<float> scale;  ///< For each output of each group. Empty means 1.
  std::vector<float> bias;   ///< Likewise. Empty means 0.
};

std::vector<float> to_floats(const Tensor& tensor);

/// A matrix of [depth, outputs], cut into panels of a few vectors that are each one run of memory. The outputs may
/// be a product's columns, or its rows.
struct Panels {
  Index depth;
  Index outputs;
  Index vectors;  ///< Across one panel.
  Index width;    ///< The same in floats.

  Panels(const kernels::Kernels& kernels, Index matrix_depth, Index matrix_outputs, Index most_vectors);
  Panels(const kernels::Kernels& kernels, Index matrix_depth, Index matrix_outputs)
      : Panels(kernels, matrix_depth, matrix_outputs, kernels.panel_vectors) {}

  [[nodiscard]] Index count() const { return ceil_div(outputs, width); }
  [[nodiscard]] Index floats() const { return count() * depth * width; }
  [[nodiscard]] std::vector<kernels::Line> as_columns() const;
  [[nodiscard]] std::vector<kernels::Line> as_rows(Index out_stride) const;
};

/// One panel of one group, scaled, as [height, width, inputs, panels.width].
void pack_panel(const kernels::Kernels& kernels, const Filter& filter, Index group, Index first_output, Index width,
                float* panel);

/// Each group's matrix in turn, with elements of `dtype`.
float* pack_filter(Planner& planner, const Filter& filter, const Panels& panels, DType dtype = DType::Float32);

/// Each bias `repeats` times, with room to read a whole vector at the end.
const float* pack_bias(Planner& planner, const Filter& filter, Index repeats = 1);

}  // namespace netc::engine
