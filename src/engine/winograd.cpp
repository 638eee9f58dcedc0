// A convolution by Winograd's F(m, r): transform tiles of the input, multiply at each position, and transform back.

#include "base/text.h"
#include "engine/convolution.h"
#include "engine/winograd_filter.h"

namespace netc::engine {
namespace {

using kernels::Line;
using kernels::Product;

/// One of the three stages, on a range of tiles whose transforms are together in memory.
class Winograd {
 public:
  Winograd(Planner& planner, Convolution conv, const Method& method);

  [[nodiscard]] const WinogradShape& form() const { return form_; }
  [[nodiscard]] Index tiles() const { return tiles_; }
  [[nodiscard]] Index block() const { return block_; }
  /// The floats of one position of a block, before or after the product.
  [[nodiscard]] Index slot() const { return slot_; }

  void transform_inputs(const Frame& frame, Index first, Index count, Index at, float* slots) const;
  void multiply(Index position, Index count, const float* in, float* out) const;
  void transform_outputs(const Frame& frame, Index first, Index count, Index at, const float* slots) const;

 private:
  /// Calls `body(image, tiles, index)` for each part of a range that lies in one row of one image.
  template <class Body>
  void for_each_tile_row(Index first, Index count, Body body) const;
  void repair(const Frame& frame, Index image, const kernels::TileRow& tiles) const;

  const kernels::Kernels* kernels_;
  Convolution conv_;
  WinogradShape form_;
  ImageAxis lanes_;
  Index samples_;  // In one pixel.
  Index tiles_;
  Panels matrix_;
  Index block_ = 0;
  Index slot_ = 0;
  const float* bias_;
  const float* weights_;
  std::vector<Line> channels_;
  std::vector<Line> positions_;
};

Winograd::Winograd(Planner& planner, Convolution conv, const Method& method)
    : kernels_(&planner.kernels()),
      conv_(std::move(conv)),
      form_(WinogradShape::of(conv_.shape, method.winograd).value()),
      lanes_(method.lanes),
      samples_(lanes_ == kBatch ? conv_.shape.batch : 1),
      tiles_(conv_.shape.batch / samples_ * form_.tile_rows * form_.tile_columns),
      matrix_(*kernels_, form_.phases * conv_.shape.in_channels, conv_.shape.out_channels),
      bias_(pack_bias(planner, conv_.filter, samples_)),
      weights_(pack_winograd_filter(planner, conv_, form_, matrix_)),
      channels_(lanes_ == kChannels ? matrix_.as_columns() : matrix_.as_rows(samples_)) {
  Tensor& stored = conv_.filter.weight;  // For repairs, which read it as floats.
  if (stored.dtype != DType::Float32 || !stored.is_aligned()) stored = to_row_major(stored, DType::Float32);
  const Index in_floats = round_up(matrix_.depth * samples_, kernels_->lanes);
  const Index out_floats = round_up(matrix_.outputs * samples_, kernels_->lanes);
  block_ = winograd_block(*kernels_, conv_.shape, form_, lanes_);
  slot_ = block_ * std::max(in_floats, out_floats);
  slot_ = (ceil_div(slot_, kernels::kMostLanes) | 1) *
          kernels::kMostLanes;  // An odd number of lines spreads over the cache.
  for (Index tile = 0; tile < block_; ++tile) {
    for (Index sample = 0; sample < samples_; sample += kernels_->lanes) {
      positions_.push_back(
          {tile * in_floats + sample, tile * out_floats + sample, std::min(kernels_->lanes, samples_ - sample)});
    }
  }
}

template <class Body>
void Winograd::for_each_tile_row(Index first, Index count, Body body) const {
  kernels::TileRow tiles{
      .size = form_.size, .outputs = form_.outputs, .two_axes = form_.two_axes, .position_stride = slot_};
  for (Index done = 0; done < count; done += tiles.tiles) {
    const Index row = (first + done) / form_.tile_columns;
    const Index column = (first + done) % form_.tile_columns;
    tiles.tiles = std::min(count - done, form_.tile_columns - column);
    tiles.y = row % form_.tile_rows * (form_.two_axes ? form_.outputs : 1);
    tiles.x = column * form_.outputs;
    body(row / form_.tile_rows, tiles, done);
  }
}

void Winograd::transform_inputs(const Frame& frame, Index first, Index count, Index at, float* slots) const {
  const View& in = conv_.in;
  const Window& y = conv_.shape.y;
  const Window& x = conv_.shape.x;
  // Phase p holds the inputs p - padding + i * stride: the first that exists, and its i.
  const auto phase_start = [](const Window& window, Index phase) {
    const Index i = ceil_div(std::max<Index>(0, window.padding - phase), window.stride);
    return std::pair{phase - window.padding + i * window.stride, i};
  };
  const Index phases_across = x.stride;
  for (Index phase = 0; phase < form_.phases; ++phase) {
    const auto top = phase_start(y, phase / phases_across);
    const auto left = phase_start(x, phase % phases_across);
    const float* const origin = frame.at(in) + top.first * in.strides[kHeight] + left.first * in.strides[kWidth];
    const Index height = ceil_div(std::max<Index>(0, y.in - top.first), y.stride);
    const Index width = ceil_div(std::max<Index>(0, x.in - left.first), x.stride);
    const Index length = conv_.shape.in_channels * samples_;
    for_each_tile_row(first, count, [&](Index image, kernels::TileRow tiles, Index index) {
      tiles.length = length;
      tiles.tile_stride = round_up(length * form_.phases, kernels_->lanes);
      tiles.height = height;
      tiles.width = width;
      tiles.row_stride = in.strides[kHeight] * y.stride;
      tiles.pixel_stride = in.strides[kWidth] * x.stride;
      tiles.y -= top.second;
      tiles.x -= left.second;
      kernels_->winograd_input(tiles, origin + image * in.strides[kBatch],
                               slots + (at + index) * tiles.tile_stride + phase * length);
    });
  }
}

void Winograd::multiply(Index position, Index count, const float* in, float* out) const {
  const float* const weights = weights_ + position * matrix_.floats();
  const Index lines = count * ceil_div(samples_, kernels_->lanes);
  const Index channels = std::ssize(channels_);
  Product p = lanes_ == kChannels ? Product{in,       positions_.data(), lines,          1, weights, channels_.data(),
                                            channels, matrix_.width,     matrix_.vectors}
                                  : Product{weights,
                                            channels_.data(),
                                            channels,
                                            matrix_.width,
                                            in,
                                            positions_.data(),
                                            lines,
                                            samples_,
                                            width_for_rows(*kernels_, channels, lines)};
  const kernels::Tap tap{0, 0, matrix_.depth};
  p.taps = &tap;
  p.tap_count = 1;
  p.out = out;
  if (!conv_.weights_are_cached || form_.positions() * matrix_.floats() > kCachedFloats) {
    p.upcoming = weights + matrix_.depth * matrix_.width;
    p.upcoming_count = matrix_.floats();
  }
  kernels_->product(p);
}

void Winograd::transform_outputs(const Frame& frame, Index first, Index count, Index at, const float* slots) const {
  const View& out = conv_.out;
  for_each_tile_row(first, count, [&](Index image, kernels::TileRow tiles, Index index) {
    tiles.length = matrix_.outputs * samples_;
    tiles.tile_stride = round_up(tiles.length, kernels_->lanes);
    tiles.height = out.shape[kHeight];
    tiles.width = out.shape[kWidth];
    tiles.row_stride = out.strides[kHeight];
    tiles.pixel_stride = out.strides[kWidth];
    const Index offset = image * out.strides[kBatch];
    kernels::Epilogue epilogue = conv_.epilogue;
    if (conv_.operand.buffer >= 0) epilogue.operand = frame.at(conv_.operand) + offset;
    if (!kernels_->winograd_output(tiles, slots + (at + index) * tiles.tile_stride, bias_, epilogue,
                                   frame.at(out) + offset)) {
      repair(frame, image, tiles);
    }
  });
}

/// The transforms spread a NaN or an infinity over its whole tile, so these tiles are summed again directly.
void Winograd::repair(const Frame& frame, Index image, const kernels::TileRow& tiles) const {
  View area = conv_.out.sliced(kBatch, image, samples_);
  area = area.sliced(kHeight, tiles.y, std::min(tiles.two_axes ? tiles.outputs : 1, tiles.height - tiles.y));
  area = area.sliced(kWidth, tiles.x, std::min(tiles.tiles * tiles.outputs, tiles.width - tiles.x));
  for (Index sample = image; sample < image + samples_; ++sample) {
    for (Index y = tiles.y; y < tiles.y + area.shape[kHeight]; ++y) {
      for (Index x = tiles.x; x < tiles.x + area.shape[kWidth]; ++x)
        sum_directly(*kernels_, frame, conv_, sample, y, x);
    }
  }
}

}  // namespace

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
  const Index most = cached ? std::clamp<Index>(kCachedFloats / 2 / tile_floats, 24, 48) : 36;
  return std::min(tiles, even_share(tiles, most, 2));
}

void emit_winograd(Planner& planner, const Convolution& conv, const Method& method) {
  const auto winograd = std::make_shared<const Winograd>(planner, conv, method);
  const WinogradShape& form = winograd->form();
  const Index positions = form.positions();
  const Index tiles = winograd->tiles();
  const Index block = winograd->block();
  const Index slot = winograd->slot();
  const std::string kind = formatted("winograd {}F({},{}){}", form.two_axes ? "2-D " : "", form.outputs,
                                     form.size - form.outputs + 1, lanes_label(method.lanes));
  if (block < tiles) {
    // Each position's products take the place of the inputs of the one before.
    planner.add({.kind = kind,
                 .reads = {conv.in, conv.operand},
                 .writes = {conv.out},
                 .tasks = ceil_div(tiles, block),
                 .run =
                     [=](const Frame& frame, Index task) {
                       const Index count = std::min(block, tiles - task * block);
                       winograd->transform_inputs(frame, task * block, count, 0, frame.scratch + slot);
                       for (Index p = 0; p < positions; ++p) {
                         winograd->multiply(p, count, frame.scratch + (p + 1) * slot, frame.scratch + p * slot);
                       }
                       winograd->transform_outputs(frame, task * block, count, 0, frame.scratch);
                     },
                 .scratch_floats = (positions + 1) * slot,
                 .multiplies = true});
    return;
  }

  // One block: threads share each stage instead.
  const Place inputs = planner.allocate({positions * slot});
  const Place products = planner.allocate({positions * slot});
  const Index share = even_share(tiles, 4 * kTaskCycles * tiles / (positions * slot));
  const Index position_share =
      even_share(positions, ceil_div(kTaskCycles * positions, static_cast<Index>(method.cycles) + 1));
  planner.add({.kind = "winograd input",
               .reads = {conv.in},
               .writes = {inputs},
               .tasks = ceil_div(tiles, share),
               .run = [=](const Frame& frame, Index task) {
                 const Index first = task * share;
                 winograd->transform_inputs(frame, first, std::min(share, tiles - first), first, frame.at(inputs));
               }});
  planner.add({.kind = kind,
               .reads = {inputs},
               .writes = {products},
               .tasks = ceil_div(positions, position_share),
               .run =
                   [=](const Frame& frame, Index task) {
                     for (Index p = task * position_share; p < std::min(positions, (task + 1) * position_share); ++p) {
                       winograd->multiply(p, tiles, frame.at(inputs) + p * slot, frame.at(products) + p * slot);
                     }
                   },
               .multiplies = true});
  planner.add({.kind = "winograd output",
               .reads = {products, conv.in, conv.operand},
               .writes = {conv.out},
               .tasks = ceil_div(tiles, share),
               .run = [=](const Frame& frame, Index task) {
                 const Index first = task * share;
                 winograd->transform_outputs(frame, first, std::min(share, tiles - first), first, frame.at(products));
               }});
}

}  // namespace netc::engine
