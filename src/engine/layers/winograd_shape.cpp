#include "engine/layers/winograd_shape.h"

namespace netc::engine {

std::optional<WinogradShape> WinogradShape::of(const ConvShape& shape, Index size) {
  const Window& y = shape.y;
  const Window& x = shape.x;
  const bool two_axes = y.taps > 1;
  const Index taps = ceil_div(x.taps, x.stride);
  const Index outputs = size - taps + 1;
  if (shape.groups > 1 || taps < 2 || outputs < 2 || x.dilation > 1 || y.taps == 0) return std::nullopt;
  if (two_axes && (ceil_div(y.taps, y.stride) != taps || y.dilation > 1)) return std::nullopt;
  return WinogradShape{size,
                       outputs,
                       two_axes,
                       x.stride * (two_axes ? y.stride : 1),
                       two_axes ? ceil_div(y.out, outputs) : y.out,
                       ceil_div(x.out, outputs)};
}

Index winograd_block(const kernels::Kernels& kernels, const ConvShape& shape, const WinogradShape& form,
                     ImageAxis lanes) {
  const Index samples = lanes == kBatch ? shape.batch : 1;
  const Index tiles = shape.batch / samples * form.tile_rows * form.tile_columns;
  const Index depth = form.phases * shape.in_channels;
  const Index tile_floats = form.positions() * std::max(depth, shape.out_channels) * samples;
  if (lanes == kBatch) return even_share(tiles, std::max(ceil_div(4 * kernels.lanes, samples), 8192 / tile_floats));
  // Weights that do not stay in the cache are fetched again for each block, so its tiles must pay for that.
  const bool cached = form.positions() * depth * shape.out_channels <= kCachedFloats;
  const Index most = cached ? std::clamp<Index>(kCachedFloats / 2 / tile_floats, 24, 48) : 32;
  return tiles <= most ? tiles : ceil_div(tiles, round_up(ceil_div(tiles, most), 2));
}

}  // namespace netc::engine
