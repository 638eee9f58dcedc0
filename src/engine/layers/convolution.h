#pragma once

// What the methods of a layer have in common when their steps are emitted.

#include "engine/layers/filter.h"
#include "engine/layers/layer.h"
#include "engine/planner.h"

namespace netc::engine {

/// With no more input channels than this, a direct sum reads them where they are, whatever their layout.
constexpr Index kFewChannels = 4;

/// One subconvolution. `in`, `out` and `operand` are [batch, channels, height, width]. The last two have the same
/// strides.
struct Convolution {
  /// A stored Layer::Piece.
  struct Piece {
    View view;
    prim::Pair repeats{1, 1};
  };

  ConvShape shape;
  /// What lies in the lanes: kChannels, kBatch for tiny images and narrow layers, or kWidth for large narrow images.
  ImageAxis lanes;
  std::vector<Piece> in;  ///< Only Winograd's tiles read through several pieces, or through repeats.
  View out, operand;
  const float* bias;
  kernels::Epilogue epilogue;
  std::optional<kernels::Stage> activation;  ///< Only for a direct sum.
  bool weights_are_cached;                   ///< If not, they are prefetched.
};

/// For the name of a step.
inline const char* lanes_label(ImageAxis lanes) {
  if (lanes == kBatch) return ", samples in lanes";
  return lanes == kWidth ? ", pixels in lanes" : "";
}

void emit_direct(Planner& planner, const Convolution& conv, const PanelFilter& filter);

/// [height, width, channels], with the channels rounded up to whole vectors.
struct DepthwiseFilter {
  const float* weights;
};
const DepthwiseFilter& pack_depthwise(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter);
void emit_depthwise(Planner& planner, const Convolution& conv, const DepthwiseFilter& filter);

/// Panels that are balanced for Winograd's inner product: see kernels/inner_product.cpp.
struct BalancedFilter {
  Panels matrix;
  const float* weights;
  std::vector<float> factors, partners;  ///< As in kernels::InnerProduct::Rows.
  std::vector<float> excess, scales;     ///< For each output.
  std::vector<float> deficits;           ///< For each panel.
};
const BalancedFilter& pack_balanced(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter);
/// The input and the output must be dense, with their channels last.
void emit_inner_product(Planner& planner, const Convolution& conv, const BalancedFilter& filter);

}  // namespace netc::engine
