#pragma once

// Winograd's minimal filtering F(m, r) gets m outputs of a filter with r taps from a tile of m + r - 1 inputs, with one
// multiplication for each input instead of m * r in all. It evaluates the tile and the filter, as polynomials, at the
// points of kernels/winograd_points.h, multiplies them there, and interpolates:
//
//     outputs = A [(G filter) * (B inputs)]
//
// Each entry of the bracket is a "position". The sum over input channels is taken inside it, so the work is one matrix
// product for each position: [tiles, input channels] by [input channels, output channels]. On two axes, the transforms
// are applied along each.
//
// A convolution with a stride of s becomes one with a stride of 1, by taking every s-th input as a channel of its own:
// a "phase". Its taps are dealt out likewise, after zeros in front have made their number a multiple of s.
//
// Where only the width is transformed, the rows of the filter add to the depth of the products, and tiles that lie
// above one another share their transformed rows. That saves fewer multiplications, but suits layers with few channels,
// whose products would otherwise be too short to run well.

#include <optional>

#include "engine/layers/convolution.h"
#include "engine/layers/method.h"

namespace netc::engine {

struct WinogradShape {
  Index size;     ///< Of a tile's input.
  Index outputs;  ///< Of a tile, along each transformed axis.
  bool two_axes;  ///< If not, only the width is transformed.
  Index phases;
  Index stacked_rows;  ///< The filter's rows, if they are not transformed. Otherwise 1.
  Index depth;         ///< The input channels of all phases and stacked rows.
  Index tile_rows, tile_columns;

  /// Nothing if tiles of this size cannot compute the convolution, or cannot keep the promises on it.
  static std::optional<WinogradShape> of(const ConvShape& shape, const method::Winograd& tiles);

  [[nodiscard]] Index taps() const { return size - outputs + 1; }
  [[nodiscard]] Index positions() const { return two_axes ? size * size : size; }
  /// The terms that a product adds one after another. Rounding errors grow with that, so longer sums go in slices.
  [[nodiscard]] Index slice_depth() const { return even_share(depth, 128); }
  /// The zeros in front of the filter's taps along a transformed axis.
  [[nodiscard]] Index leading_zeros(const Window& axis) const { return taps() * axis.stride - axis.taps; }

  /// [outputs, size]: by how much the transforms along one axis multiply the variance of the rounding errors that each
  /// input brings to each output. For a direct sum these would be 1 inside the output's window, and 0 outside.
  [[nodiscard]] std::vector<double> noise_gains() const;
  /// Their sum over a tile, along all transformed axes, for the average output.
  [[nodiscard]] double mean_noise_gain() const;
  /// The variance of the rounding errors at one position, over that of a single rounding of each term.
  [[nodiscard]] double roundings() const;
};

/// The tiles that go through the three stages together.
Index winograd_block(const Machine& machine, const ConvShape& shape, const WinogradShape& form, ImageAxis lanes);

/// G filter, for shares of the output channels.
struct WinogradFilter {
  struct Share {
    Index first_output;
    Panels matrix;
    const float* weights;  ///< One matrix after another, by position.
  };
  std::vector<Share> shares;
};
const WinogradFilter& pack_winograd(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter,
                                    const ConvShape& shape, const WinogradShape& form, ImageAxis lanes);

/// Where the pixels of one phase of one piece of the input are, from the first tile's corner on. Padding has -1.
struct PixelOffsets {
  Place place;
  Index image_stride;
  Index first_channel, channels;  ///< Of the piece, within the layer's input.
  std::vector<Index> rows, columns;
};
/// By phase, then piece.
std::vector<PixelOffsets> input_pixels(const Convolution& conv, const WinogradShape& form);

/// The input and the output must have each pixel as one run. The guard's step must follow: see winograd_guard.h.
void emit_winograd(Planner& planner, const Convolution& conv, const WinogradShape& form, const WinogradFilter& filter);

}  // namespace netc::engine
