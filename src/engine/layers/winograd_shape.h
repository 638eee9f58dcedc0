#pragma once

#include <optional>

#include "engine/layers/convolution.h"

namespace netc::engine {

/// Winograd's form of a convolution. A strided one becomes one of stride 1, with each phase of the input as more
/// channels.
struct WinogradShape {
  Index size;     ///< Of a tile's input.
  Index outputs;  ///< Of a tile, along each transformed axis.
  bool two_axes;  ///< If not, only the width is transformed.
  Index phases;
  Index tile_rows, tile_columns;

  static std::optional<WinogradShape> of(const ConvShape& shape, Index size);
  [[nodiscard]] Index positions() const { return two_axes ? size * size : size; }
};

/// The tiles that go through the three stages together.
Index winograd_block(const kernels::Kernels& kernels, const ConvShape& shape, const WinogradShape& form,
                     ImageAxis lanes);

}  // namespace netc::engine
