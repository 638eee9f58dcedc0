// The step that computes a convolution by Winograd's tiles.

#include "engine/layers/winograd.h"

#include "base/text.h"
#include "kernels/winograd_points.h"

namespace netc::engine {
namespace {

using kernels::Factor;
using kernels::Line;
using kernels::Product;

/// A task takes one block of tiles to one share of the output channels, in three stages: it transforms the inputs,
/// multiplies at each position, and transforms the products. Both lie in the scratch memory, in a slot for each
/// position.
///
/// With several shares, the inputs are kept for the thread's next task:
///
///     | products 0 | products 1 | products 2 | inputs 0 | inputs 1 | inputs 2 |
///
/// With one, they are dead once their position has been multiplied. So the slots overlap, which nearly halves the cache
/// that they need. That is safe because each slot of products ends before the inputs of the same position begin:
///
///     | products 0 | products 1 | products 2 |
///                  |  inputs 0  |  inputs 1  |  inputs 2  |
class Winograd {
 public:
  Winograd(Planner& planner, const Convolution& conv, const WinogradShape& form, const WinogradFilter& filter);

  [[nodiscard]] Index tasks() const { return ceil_div(tiles_, block_) * std::ssize(filter_->shares); }
  [[nodiscard]] Index scratch_floats() const {
    return std::max(inputs_start_ + form_.positions() * in_slot_, form_.positions() * out_slot_);
  }
  void operator()(const TaskMemory& memory, Index task) const;

 private:
  /// Calls `body(image, tiles, offset in a slot)` for each part of a block that lies in one row of one image.
  template <class Body>
  void for_each_tile_row(const PixelOffsets& pixels, kernels::TileRow tiles, Index block, Body body) const;
  [[nodiscard]] kernels::TileRow tile_row(Index channels, Index slot, Index tile_floats) const;
  /// With stacked rows: the input rows of a block, which lie one after another for each column of tiles.
  [[nodiscard]] Index rows_in_block() const { return block_ / form_.tile_columns + form_.stacked_rows - 1; }
  [[nodiscard]] Index input_offset(Index tile) const;
  void transform_inputs(const TaskMemory& memory, Index block) const;
  void multiply(const TaskMemory& memory, Index block, size_t share) const;
  void transform_outputs(const TaskMemory& memory, Index block, const WinogradFilter::Share& share) const;

  const kernels::Kernels* kernels_;
  WinogradShape form_;
  const WinogradFilter* filter_;
  ImageAxis lanes_;
  Index samples_;  // In one pixel.
  Index tiles_, block_;
  Index in_floats_, out_floats_;  // Of one tile, or one of its stacked rows, at one position.
  Index in_slot_, out_slot_;
  Index inputs_start_;  // In the scratch memory.
  bool prefetches_;
  kernels::Epilogue epilogue_;
  Place operand_;
  const float* bias_;  // Laid out as a pixel is.
  std::vector<PixelOffsets> inputs_;
  PixelOffsets output_;
  std::vector<Line> tile_lines_;
  std::vector<std::vector<Line>> channel_lines_;  // For each share.
};

Winograd::Winograd(Planner& planner, const Convolution& conv, const WinogradShape& form, const WinogradFilter& filter)
    : kernels_(&planner.kernels()),
      form_(form),
      filter_(&filter),
      lanes_(conv.lanes),
      samples_(lanes_ == kBatch ? conv.shape.batch : 1),
      tiles_(conv.shape.batch / samples_ * form.tile_rows * form.tile_columns),
      block_(winograd_block(planner.machine(), conv.shape, form, lanes_)),
      in_floats_(form.stacked_rows > 1 ? form.depth / form.stacked_rows * samples_
                                       : round_up(form.depth * samples_, kernels_->lanes)),
      out_floats_(round_up(filter.shares[0].matrix.outputs * samples_, kernels_->lanes)),
      in_slot_(odd_lines(input_offset(block_ - 1) + form.stacked_rows * in_floats_)),
      out_slot_(odd_lines(block_ * out_floats_)),
      inputs_start_(form.positions() * out_slot_),
      prefetches_(!conv.weights_are_cached ||
                  form.positions() * form.depth * conv.shape.out_channels > planner.machine().cached_floats),
      epilogue_(conv.epilogue),
      operand_(conv.operand),
      bias_(conv.bias),
      inputs_(input_pixels(conv, form)) {
  const ConvShape& shape = conv.shape;
  if (filter.shares.size() == 1) {
    inputs_start_ = out_slot_ + (form.positions() - 1) * std::max<Index>(0, out_slot_ - in_slot_);
  }
  if (samples_ > 1) {
    float* const repeated = planner.constant_memory(shape.out_channels * samples_);
    for (Index i = 0; i < shape.out_channels * samples_; ++i) repeated[i] = conv.bias[i / samples_];
    bias_ = repeated;
  }
  const auto offsets = [&](Index extent, ImageAxis axis) {
    return input_offsets(extent + kernels::kLargestTile, 0, 1, extent, 1, conv.out.strides[axis]);
  };
  output_ = {.place = conv.out,
             .image_stride = conv.out.strides[kBatch],
             .rows = offsets(shape.y.out, kHeight),
             .columns = offsets(shape.x.out, kWidth)};
  for (Index tile = 0; tile < block_; ++tile) {
    for (Index sample = 0; sample < samples_; sample += kernels_->lanes) {
      tile_lines_.push_back(
          {input_offset(tile) + sample, tile * out_floats_ + sample, std::min(kernels_->lanes, samples_ - sample)});
    }
  }
  for (const WinogradFilter::Share& share : filter.shares) {
    channel_lines_.push_back(lanes_ == kChannels ? share.matrix.as_columns() : share.matrix.as_rows(samples_));
  }
}

Index Winograd::input_offset(Index tile) const {
  if (form_.stacked_rows == 1) return tile * in_floats_;
  return (tile % form_.tile_columns * rows_in_block() + tile / form_.tile_columns) * in_floats_;
}

void Winograd::operator()(const TaskMemory& memory, Index task) const {
  const Index block = task / std::ssize(filter_->shares);
  const size_t share = task % filter_->shares.size();
  memory.fill_scratch(block, [&] { transform_inputs(memory, block); });
  multiply(memory, block, share);
  transform_outputs(memory, block, filter_->shares[share]);
}

kernels::TileRow Winograd::tile_row(Index channels, Index slot, Index tile_floats) const {
  return {.size = form_.size,
          .outputs = form_.outputs,
          .two_axes = form_.two_axes,
          .length = channels * samples_,
          .position_stride = slot,
          .tile_stride = tile_floats};
}

template <class Body>
void Winograd::for_each_tile_row(const PixelOffsets& pixels, kernels::TileRow tiles, Index block, Body body) const {
  const Index first = block * block_;
  const Index count = std::min(block_, tiles_ - first);
  Index image = first / (form_.tile_rows * form_.tile_columns);
  Index row = first / form_.tile_columns % form_.tile_rows;
  Index column = first % form_.tile_columns;
  for (Index done = 0; done < count; done += tiles.tiles) {
    tiles.tiles = std::min(count - done, form_.tile_columns - column);
    tiles.rows = &pixels.rows[row * (form_.two_axes ? form_.outputs : 1)];
    tiles.columns = &pixels.columns[column * form_.outputs];
    body(image, tiles, done * tiles.tile_stride);
    column = 0;
    ++row;
    if (row == form_.tile_rows) {
      row = 0;
      ++image;
    }
  }
}

void Winograd::transform_inputs(const TaskMemory& memory, Index block) const {
  float* slots = memory.scratch + inputs_start_;
  for (const PixelOffsets& in : inputs_) {
    const kernels::TileRow row = tile_row(in.channels, in_slot_, in_floats_);
    const auto transform = [&](Index image, const kernels::TileRow& tiles, Index offset) {
      kernels_->winograd_input(tiles, memory.at(in.place, image * in.image_stride), slots + offset);
    };
    if (form_.stacked_rows == 1) {
      for_each_tile_row(in, row, block, transform);
    } else {
      const Index first = block * block_ / form_.tile_columns;
      kernels::TileRow tiles = row;
      tiles.tiles = form_.tile_columns;
      tiles.tile_stride = rows_in_block() * in_floats_;
      tiles.columns = in.columns.data();
      for (Index y = 0; y < rows_in_block(); ++y) {
        tiles.rows = &in.rows[first % form_.tile_rows + y];
        transform(first / form_.tile_rows, tiles, y * in_floats_);
      }
    }
    slots += row.length;
  }
}

void Winograd::multiply(const TaskMemory& memory, Index block, size_t share) const {
  const Panels& matrix = filter_->shares[share].matrix;
  const Index lines = std::min(block_, tiles_ - block * block_) * ceil_div(samples_, kernels_->lanes);
  const bool weights_in_lanes = lanes_ == kChannels;
  const Factor tiles{.lines = tile_lines_.data(), .count = lines, .step = samples_};
  const Factor channels{
      .lines = channel_lines_[share].data(), .count = std::ssize(channel_lines_[share]), .step = matrix.width};
  kernels::Tap slice{};
  Product product{.scalars = weights_in_lanes ? tiles : channels,
                  .vectors = weights_in_lanes ? channels : tiles,
                  .panel_width = weights_in_lanes ? matrix.vectors : width_for_rows(*kernels_, channels.count, lines),
                  .taps = &slice,
                  .tap_count = 1,
                  .prefetch = {.step = prefetch_step(*kernels_, matrix.vectors, lines)}};
  const Index floats = matrix.floats();
  const Index slice_depth = form_.slice_depth();
  for (Index position = 0; position < form_.positions(); ++position) {
    const float* const weights = filter_->shares[share].weights + position * floats;
    const float* const inputs = memory.scratch + inputs_start_ + position * in_slot_;
    product.scalars.data = weights_in_lanes ? inputs : weights;
    product.vectors.data = weights_in_lanes ? weights : inputs;
    product.out = memory.scratch + position * out_slot_;
    product.prefetch.next = weights + floats;
    product.prefetch.end = product.prefetch.next + (prefetches_ ? floats : 0);
    for (Index done = 0; done < matrix.depth; done += slice_depth) {
      slice = {done * product.scalars.step, done * product.vectors.step, std::min(slice_depth, matrix.depth - done)};
      product.start = done == 0 ? Product::Zero : Product::Output;
      product.prefetch.next = kernels_->product(product);
    }
  }
}

void Winograd::transform_outputs(const TaskMemory& memory, Index block, const WinogradFilter::Share& share) const {
  const Index first = share.first_output * samples_;
  const kernels::TileRow row = tile_row(share.matrix.outputs, out_slot_, out_floats_);
  for_each_tile_row(output_, row, block, [&](Index image, const kernels::TileRow& tiles, Index offset) {
    const Index start = image * output_.image_stride + first;
    kernels::Epilogue epilogue = epilogue_;
    epilogue.operand = memory.at(operand_, start);
    kernels_->winograd_output(tiles, memory.scratch + offset, bias_ + first, epilogue, memory.at(output_.place, start));
  });
}

}  // namespace

Index winograd_block(const Machine& machine, const ConvShape& shape, const WinogradShape& form, ImageAxis lanes) {
  const Index samples = lanes == kBatch ? shape.batch : 1;
  const Index tiles = shape.batch / samples * form.tile_rows * form.tile_columns;
  if (form.stacked_rows > 1) {  // Whole rows of one image, in equal blocks.
    constexpr Index kMostLines = 48;
    Index rows = std::clamp<Index>(kMostLines / (form.tile_columns * ceil_div(samples, machine.kernels->lanes)), 1,
                                   form.tile_rows);
    while (form.tile_rows % rows != 0) --rows;
    return rows * form.tile_columns;
  }
  const Index tile_floats = form.positions() * std::max(form.depth, shape.out_channels) * samples;
  if (lanes == kBatch) {  // At least four columns for the product, and otherwise what fits the first-level cache.
    return even_share(tiles, std::max(ceil_div(4 * machine.kernels->lanes, samples), 8192 / tile_floats));
  }
  // Weights that do not stay in the cache are fetched again for each block, so its tiles must pay for that.
  const bool cached = form.positions() * form.depth * shape.out_channels <= machine.cached_floats;
  const Index most = cached ? std::clamp<Index>(machine.cached_floats / 2 / tile_floats, 48, 64) : 64;
  return tiles <= most ? tiles : ceil_div(tiles, round_up(ceil_div(tiles, most), 2));  // Two threads get equal shares.
}

std::vector<PixelOffsets> input_pixels(const Convolution& conv, const WinogradShape& form) {
  const ConvShape& shape = conv.shape;
  std::vector<PixelOffsets> all;
  for (Index phase = 0; phase < form.phases; ++phase) {
    Index first_channel = 0;
    for (const Convolution::Piece& piece : conv.in) {
      const View& view = piece.view;
      const auto offsets = [&](const Window& window, Index shift, Index repeats, ImageAxis axis) {
        const Index count = window.out + 2 * kernels::kLargestTile;
        return input_offsets(count, shift - window.padding, window.stride, window.in, repeats, view.strides[axis]);
      };
      const Index row = phase / shape.x.stride;
      const Index down = form.two_axes ? row - form.leading_zeros(shape.y) : 0;
      const Index across = phase % shape.x.stride - form.leading_zeros(shape.x);
      all.push_back({.place = view,
                     .image_stride = view.strides[kBatch],
                     .first_channel = first_channel,
                     .channels = view.shape[kChannels],
                     .rows = offsets(shape.y, down, piece.repeats[0], kHeight),
                     .columns = offsets(shape.x, across, piece.repeats[1], kWidth)});
      first_channel += view.shape[kChannels];
    }
  }
  return all;
}

void emit_winograd(Planner& planner, const Convolution& conv, const WinogradShape& form, const WinogradFilter& filter) {
  const Winograd winograd(planner, conv, form, filter);
  Step step{.kind = formatted("winograd {}F({},{}){}", form.two_axes ? "2-D " : "", form.outputs, form.taps(),
                              lanes_label(conv.lanes)),
            .reads = {conv.operand},
            .writes = {conv.out},
            .tasks = winograd.tasks(),
            .run = winograd,
            .scratch_floats = winograd.scratch_floats(),
            .multiplies = true};
  for (const Convolution::Piece& piece : conv.in) step.reads.emplace_back(piece.view);
  planner.add(std::move(step));
}

}  // namespace netc::engine
