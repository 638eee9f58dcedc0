#pragma once

// A layer's weights, from the file's layout to the microkernel's.

#include <functional>
#include <vector>

#include "engine/matrix.h"
#include "engine/weight_store.h"

namespace netc::engine {

/// Weights that are still to be packed.
struct Filter {
  std::string identity;  ///< WeightStore::Key::weight
  /// [groups, outputs, inputs, height, width], with any strides and dtype. It is not called if the store has them.
  std::function<Tensor()> load;
  std::vector<float> scale;  ///< For each output of each group. Empty means 1.

  [[nodiscard]] WeightStore::Key key(std::string format) const { return {identity, std::move(format), scale}; }
};

/// For a direct sum: each group's matrix in turn, whose depth runs over [height, width, inputs].
struct PanelFilter {
  Panels matrix;
  const float* weights;
  kernels::ProductKernel product;  ///< The one that reads weights of this type.
  Index weights_per_float = 1;     ///< 2 if they have 16 bits each.
};

/// With `keeps_16_bits`, see method::Direct.
const PanelFilter& pack_panels(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter,
                               bool keeps_16_bits = false);

/// For method::Bfloat16Dot. Two adjacent input channels take a float's room, so a direct sum walks them as if they were
/// one channel.
const PanelFilter& pack_bfloat16_pairs(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter);

/// With room to read a whole vector at the end.
const float* pack_bias(WeightStore& store, const std::vector<float>& bias);

/// Writes one panel of one group, scaled, as [height, width, inputs, `width`]. `weight` is what Filter::load gave.
void write_panel(const kernels::Kernels& kernels, const Tensor& weight, const std::vector<float>& scale, Index group,
                 Index first_output, Index width, float* panel);

}  // namespace netc::engine
