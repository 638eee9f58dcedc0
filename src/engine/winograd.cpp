// A convolution by Winograd's F(m, r): transform tiles of the input, multiply at each position, and transform back.

#include "base/text.h"
#include "engine/convolution.h"
#include "engine/winograd_filter.h"
#include "kernels/winograd_points.h"

namespace netc::engine {
namespace {

using kernels::Line;
using kernels::Product;

/// How the transforms reach an image: the output, or one phase of one piece of the input.
struct Access {
  Place place;
  Index image_stride;
  Index length;  ///< Of one pixel.
  std::vector<Index> rows, columns;
};

/// Those of one phase, as far as any tile reaches.
std::vector<Index> offsets_along(const Window& window, Index phase, Index repeats, Index stride) {
  return input_offsets(window.out + 2 * kernels::kLargestTile, phase - window.padding, window.stride, window.in,
                       repeats, stride);
}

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
  /// Calls `body(image, tiles, offset in a slot)` for each part of a range that lies in one row of one image.
  template <class Body>
  void for_each_tile_row(const Access& access, Index tile_stride, Index first, Index count, Body body) const;
  void repair(const Frame& frame, Index image, const kernels::TileRow& tiles) const;

  const kernels::Kernels* kernels_;
  Convolution conv_;
  WinogradShape form_;
  ImageAxis lanes_;
  Index samples_;  // In one pixel.
  Index tiles_;
  Panels matrix_;
  Index in_floats_, out_floats_;  // Of one tile at one position.
  Index block_ = 0;
  Index slot_ = 0;
  const float* bias_;
  const float* weights_;
  std::vector<Line> channels_;
  std::vector<Line> positions_;
  std::vector<Access> inputs_;
  Access output_;
};

Winograd::Winograd(Planner& planner, Convolution conv, const Method& method)
    : kernels_(&planner.kernels()),
      conv_(std::move(conv)),
      form_(WinogradShape::of(conv_.shape, method.winograd).value()),
      lanes_(method.lanes),
      samples_(lanes_ == kBatch ? conv_.shape.batch : 1),
      tiles_(conv_.shape.batch / samples_ * form_.tile_rows * form_.tile_columns),
      matrix_(*kernels_, form_.phases * conv_.shape.in_channels, conv_.shape.out_channels),
      in_floats_(round_up(matrix_.depth * samples_, kernels_->lanes)),
      out_floats_(round_up(matrix_.outputs * samples_, kernels_->lanes)),
      bias_(pack_bias(planner, conv_.filter, samples_)),
      weights_(pack_winograd_filter(planner, conv_, form_, matrix_)),
      channels_(lanes_ == kChannels ? matrix_.as_columns() : matrix_.as_rows(samples_)) {
  Tensor& stored = conv_.filter.weight;  // For repairs, which read it as floats.
  if (stored.dtype != DType::Float32 || !stored.is_aligned()) stored = to_row_major(stored, DType::Float32);
  const auto access = [&](const Piece& piece, const Window& y, const Window& x, Index phase) {
    const View& view = piece.view;
    return Access{view, view.strides[kBatch], view.shape[kChannels] * samples_,
                  offsets_along(y, phase / x.stride, piece.repeats[0], view.strides[kHeight]),
                  offsets_along(x, phase % x.stride, piece.repeats[1], view.strides[kWidth])};
  };
  const ConvShape& shape = conv_.shape;
  for (Index phase = 0; phase < form_.phases; ++phase) {
    for (const Piece& piece : conv_.in) inputs_.push_back(access(piece, shape.y, shape.x, phase));
  }
  output_ = access({conv_.out}, {shape.y.out, shape.y.out}, {shape.x.out, shape.x.out}, 0);

  block_ = winograd_block(*kernels_, conv_.shape, form_, lanes_);
  slot_ = block_ * std::max(in_floats_, out_floats_);
  slot_ = (ceil_div(slot_, kernels::kMostLanes) | 1) *
          kernels::kMostLanes;  // An odd number of lines spreads over the cache.
  for (Index tile = 0; tile < block_; ++tile) {
    for (Index sample = 0; sample < samples_; sample += kernels_->lanes) {
      positions_.push_back(
          {tile * in_floats_ + sample, tile * out_floats_ + sample, std::min(kernels_->lanes, samples_ - sample)});
    }
  }
}

template <class Body>
void Winograd::for_each_tile_row(const Access& access, Index tile_stride, Index first, Index count, Body body) const {
  kernels::TileRow tiles{form_.size, form_.outputs, form_.two_axes, 0, access.length, slot_, tile_stride};
  Index image = first / (form_.tile_rows * form_.tile_columns);
  Index row = first / form_.tile_columns % form_.tile_rows;
  Index column = first % form_.tile_columns;
  for (Index done = 0; done < count; done += tiles.tiles, column = 0) {
    tiles.tiles = std::min(count - done, form_.tile_columns - column);
    tiles.rows = &access.rows[row * (form_.two_axes ? form_.outputs : 1)];
    tiles.columns = &access.columns[column * form_.outputs];
    body(image, tiles, done * tile_stride);
    if (++row < form_.tile_rows) continue;
    row = 0;
    ++image;
  }
}

void Winograd::transform_inputs(const Frame& frame, Index first, Index count, Index at, float* slots) const {
  slots += at * in_floats_;
  for (const Access& in : inputs_) {
    for_each_tile_row(in, in_floats_, first, count, [&](Index image, const kernels::TileRow& tiles, Index offset) {
      kernels_->winograd_input(tiles, frame.at(in.place) + image * in.image_stride, slots + offset);
    });
    slots += in.length;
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
    p.upcoming_step = prefetch_step(*kernels_, matrix_.vectors, lines);
  }
  kernels_->product(p);
}

void Winograd::transform_outputs(const Frame& frame, Index first, Index count, Index at, const float* slots) const {
  for_each_tile_row(output_, out_floats_, first, count, [&](Index image, const kernels::TileRow& tiles, Index offset) {
    const Index start = image * output_.image_stride;
    kernels::Epilogue epilogue = conv_.epilogue;
    epilogue.operand = frame.at(conv_.operand, start);
    if (!kernels_->winograd_output(tiles, slots + at * out_floats_ + offset, bias_, epilogue,
                                   frame.at(output_.place) + start)) {
      repair(frame, image, tiles);
    }
  });
}

/// The transforms spread a NaN or an infinity over its whole tile, so these tiles are summed again directly.
void Winograd::repair(const Frame& frame, Index image, const kernels::TileRow& tiles) const {
  const Index top = tiles.rows - output_.rows.data();
  const Index left = tiles.columns - output_.columns.data();
  const Index bottom = std::min(top + (tiles.two_axes ? tiles.outputs : 1), conv_.shape.y.out);
  const Index right = std::min(left + tiles.tiles * tiles.outputs, conv_.shape.x.out);
  for (Index sample = image; sample < image + samples_; ++sample) {
    for (Index y = top; y < bottom; ++y) {
      for (Index x = left; x < right; ++x) sum_directly(*kernels_, frame, conv_, sample, y, x);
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
  std::vector<Place> sources{conv.operand};
  for (const Piece& piece : conv.in) sources.emplace_back(piece.view);
  if (block < tiles) {
    // Each position's products take the place of the inputs of the one before.
    planner.add({.kind = kind,
                 .reads = sources,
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
               .reads = sources,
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
  sources.push_back(products);
  planner.add({.kind = "winograd output",
               .reads = sources,
               .writes = {conv.out},
               .tasks = ceil_div(tiles, share),
               .run = [=](const Frame& frame, Index task) {
                 const Index first = task * share;
                 winograd->transform_outputs(frame, first, std::min(share, tiles - first), first, frame.at(products));
               }});
}

}  // namespace netc::engine
