// A convolution by Winograd's F(m, r): transform tiles of the input, multiply at each position, and transform back.

#include <utility>

#include "base/text.h"
#include "engine/layers/convolution.h"
#include "engine/layers/winograd_filter.h"
#include "engine/layers/winograd_repair.h"
#include "kernels/winograd_points.h"

namespace netc::engine {
namespace {

using kernels::Factor;
using kernels::Line;
using kernels::Product;

constexpr Index kGroupChannels = 64;

/// How the transforms reach an image: the output, or one phase of one piece of the input.
struct Access {
  Place place;
  Index image_stride = 0;
  std::vector<Index> rows, columns;
};

Access access(const Piece& piece, const Window& y, const Window& x, Index phase) {
  const auto offsets = [&](const Window& window, Index first, Index repeats, ImageAxis axis) {
    const Index reach = window.out + 2 * kernels::kLargestTile;
    return input_offsets(reach, first - window.padding, window.stride, window.in, repeats, piece.view.strides[axis]);
  };
  return {piece.view, piece.view.strides[kBatch], offsets(y, phase / x.stride, piece.repeats[0], kHeight),
          offsets(x, phase % x.stride, piece.repeats[1], kWidth)};
}

/// A task takes one block of tiles to one group of output channels. The block's transformed inputs stay in the scratch
/// memory, with a slot for each position, and serve the thread's next task too if that is another group.
class Winograd {
 public:
  Winograd(Planner& planner, Convolution conv, const Method& method);

  [[nodiscard]] Index tasks() const { return ceil_div(tiles_, block_) * std::ssize(groups_); }
  [[nodiscard]] Index scratch_floats() const {
    return std::max(inputs_at_ + positions() * in_slot_, positions() * out_slot_);
  }
  void operator()(const Frame& frame, Index task) const;

 private:
  struct Group {
    Index first;
    Panels matrix;
    const float* weights;
    std::vector<Line> channels;
  };

  [[nodiscard]] Index positions() const { return form_.positions(); }
  /// Calls `body(image, tiles, offset in a slot)` for each part of a block that lies in one row of one image.
  template <class Body>
  void for_each_tile_row(const Access& image, kernels::TileRow tiles, Index block, Body body) const;
  void transform_inputs(const Frame& frame, Index block) const;
  void multiply(const Frame& frame, Index block, const Group& group) const;
  void transform_outputs(const Frame& frame, Index block, const Group& group) const;
  void repair(const Frame& frame, Index image, const kernels::TileRow& tiles, const Group& group) const;

  const kernels::Kernels* kernels_;
  Convolution conv_;
  WinogradShape form_;
  ImageAxis lanes_;
  Index samples_;  // In one pixel.
  Index tiles_, block_;
  Index in_floats_, out_floats_ = 0;  // Of one tile at one position.
  Index in_slot_ = 0, out_slot_ = 0;
  Index inputs_at_ = 0;  // In the scratch memory. The products are at its start.
  bool prefetches_ = false;
  const float* bias_;
  std::vector<Group> groups_;
  std::vector<Line> tile_lines_;
  std::vector<Access> inputs_;  // By phase, then piece.
  Access output_;
};

Winograd::Winograd(Planner& planner, Convolution conv, const Method& method)
    : kernels_(&planner.kernels()),
      conv_(std::move(conv)),
      form_(WinogradShape::of(conv_.shape, method.winograd).value()),
      lanes_(method.lanes),
      samples_(lanes_ == kBatch ? conv_.shape.batch : 1),
      tiles_(conv_.shape.batch / samples_ * form_.tile_rows * form_.tile_columns),
      block_(winograd_block(*kernels_, conv_.shape, form_, lanes_)),
      in_floats_(round_up(form_.phases * conv_.shape.in_channels * samples_, kernels_->lanes)),
      bias_(pack_bias(planner, conv_.filter, samples_)) {
  const ConvShape& shape = conv_.shape;

  const Index depth = form_.phases * shape.in_channels;
  const Index share =
      lanes_ == kBatch ? shape.out_channels : even_share(shape.out_channels, kGroupChannels, kernels_->lanes);
  for (Index first = 0; first < shape.out_channels; first += share) {
    const Panels matrix(*kernels_, depth, std::min(share, shape.out_channels - first));
    groups_.push_back({first, matrix, pack_winograd_filter(planner, conv_, form_, matrix, first),
                       lanes_ == kChannels ? matrix.as_columns() : matrix.as_rows(samples_)});
  }
  // Repairs read the filter as it is stored. A fresh mapping of it takes no memory unless there is one.
  Tensor& stored = conv_.filter.weight = std::exchange(conv_.load_weight, {})();
  if (stored.dtype != DType::Float32 || !stored.is_aligned()) stored = to_row_major(stored, DType::Float32);
  prefetches_ = !conv_.weights_are_cached || positions() * depth * shape.out_channels > kCachedFloats;

  out_floats_ = round_up(share * samples_, kernels_->lanes);
  in_slot_ = odd_lines(block_ * in_floats_);
  out_slot_ = odd_lines(block_ * out_floats_);
  // With one group, the products may take the place of the inputs that have been used.
  inputs_at_ = groups_.size() > 1 ? positions() * out_slot_
                                  : out_slot_ + (positions() - 1) * std::max<Index>(0, out_slot_ - in_slot_);
  for (Index tile = 0; tile < block_; ++tile) {
    for (Index sample = 0; sample < samples_; sample += kernels_->lanes) {
      tile_lines_.push_back(
          {tile * in_floats_ + sample, tile * out_floats_ + sample, std::min(kernels_->lanes, samples_ - sample)});
    }
  }
  for (Index phase = 0; phase < form_.phases; ++phase) {
    for (const Piece& piece : conv_.in) inputs_.push_back(access(piece, shape.y, shape.x, phase));
  }
  output_ = access({conv_.out}, {shape.y.out, shape.y.out}, {shape.x.out, shape.x.out}, 0);
}

void Winograd::operator()(const Frame& frame, Index task) const {
  const Index block = task / std::ssize(groups_);
  const Group& group = groups_[task % groups_.size()];
  if (std::exchange(*frame.scratch_holds, block) != block) transform_inputs(frame, block);
  multiply(frame, block, group);
  transform_outputs(frame, block, group);
}

template <class Body>
void Winograd::for_each_tile_row(const Access& image, kernels::TileRow tiles, Index block, Body body) const {
  const Index first = block * block_;
  const Index count = std::min(block_, tiles_ - first);
  Index index = first / (form_.tile_rows * form_.tile_columns);
  Index row = first / form_.tile_columns % form_.tile_rows;
  Index column = first % form_.tile_columns;
  for (Index done = 0; done < count; done += tiles.tiles, column = 0) {
    tiles.tiles = std::min(count - done, form_.tile_columns - column);
    tiles.rows = &image.rows[row * (form_.two_axes ? form_.outputs : 1)];
    tiles.columns = &image.columns[column * form_.outputs];
    body(index, tiles, done * tiles.tile_stride);
    if (++row < form_.tile_rows) continue;
    row = 0;
    ++index;
  }
}

void Winograd::transform_inputs(const Frame& frame, Index block) const {
  float* slots = frame.scratch + inputs_at_;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const Access& in = inputs_[index];
    const Index length = conv_.in[index % conv_.in.size()].view.shape[kChannels] * samples_;
    for_each_tile_row(in, {form_.size, form_.outputs, form_.two_axes, 0, length, in_slot_, in_floats_}, block,
                      [&](Index image, const kernels::TileRow& tiles, Index offset) {
                        kernels_->winograd_input(tiles, frame.at(in.place, image * in.image_stride), slots + offset);
                      });
    slots += length;
  }
}

void Winograd::multiply(const Frame& frame, Index block, const Group& group) const {
  const Panels& matrix = group.matrix;
  const Index lines = std::min(block_, tiles_ - block * block_) * ceil_div(samples_, kernels_->lanes);
  const Index channels = std::ssize(group.channels);
  const bool weights_in_lanes = lanes_ == kChannels;
  const Factor tiles{nullptr, tile_lines_.data(), lines, weights_in_lanes ? 1 : samples_};
  const Factor outputs{nullptr, group.channels.data(), channels, matrix.width};
  const kernels::Tap tap{0, 0, matrix.depth};
  Product p = weights_in_lanes ? Product{tiles, outputs, matrix.vectors, &tap, 1}
                               : Product{outputs, tiles, width_for_rows(*kernels_, channels, lines), &tap, 1};
  const Index floats = matrix.floats();
  p.upcoming_count = prefetches_ ? floats : 0;
  p.upcoming_step = prefetch_step(*kernels_, matrix.vectors, lines);
  for (Index position = 0; position < positions(); ++position) {
    const float* const weights = group.weights + position * floats;
    const float* const inputs = frame.scratch + inputs_at_ + position * in_slot_;
    p.scalars.data = weights_in_lanes ? inputs : weights;
    p.vectors.data = weights_in_lanes ? weights : inputs;
    p.out = frame.scratch + position * out_slot_;
    p.upcoming = weights + floats;
    kernels_->product(p);
  }
}

void Winograd::transform_outputs(const Frame& frame, Index block, const Group& group) const {
  const Index first = group.first * samples_;
  const kernels::TileRow row{form_.size, form_.outputs, form_.two_axes, 0, group.matrix.outputs * samples_,
                             out_slot_,  out_floats_};
  for_each_tile_row(output_, row, block, [&](Index image, const kernels::TileRow& tiles, Index offset) {
    const Index start = image * output_.image_stride + first;
    kernels::Epilogue epilogue = conv_.epilogue;
    epilogue.operand = frame.at(conv_.operand, start);
    if (!kernels_->winograd_output(tiles, frame.scratch + offset, bias_ + first, epilogue,
                                   frame.at(output_.place, start))) {
      repair(frame, image, tiles, group);
    }
  });
}

/// The transforms spread a NaN or an infinity over its whole tile, so these tiles are summed again directly.
void Winograd::repair(const Frame& frame, Index image, const kernels::TileRow& tiles, const Group& group) const {
  const Index top = tiles.rows - output_.rows.data();
  const Index left = tiles.columns - output_.columns.data();
  const Index bottom = std::min(top + (tiles.two_axes ? tiles.outputs : 1), conv_.shape.y.out);
  const Index right = std::min(left + tiles.tiles * tiles.outputs, conv_.shape.x.out);
  for (Index sample = image; sample < image + samples_; ++sample) {
    for (Index y = top; y < bottom; ++y) {
      for (Index x = left; x < right; ++x) {
        for (Index channel = group.first; channel < group.first + group.matrix.outputs; ++channel) {
          repair_output(*kernels_, frame, conv_, {sample, channel, y, x});
        }
      }
    }
  }
}

}  // namespace

void emit_winograd(Planner& planner, const Convolution& conv, const Method& method) {
  const WinogradShape form = WinogradShape::of(conv.shape, method.winograd).value();
  std::vector<Place> sources{conv.operand};
  for (const Piece& piece : conv.in) sources.emplace_back(piece.view);
  const Winograd winograd(planner, conv, method);
  planner.add({.kind = formatted("winograd {}F({},{}){}", form.two_axes ? "2-D " : "", form.outputs,
                                 form.size - form.outputs + 1, lanes_label(method.lanes)),
               .reads = sources,
               .writes = {conv.out},
               .tasks = winograd.tasks(),
               .run = winograd,
               .scratch_floats = winograd.scratch_floats(),
               .multiplies = true});
}

}  // namespace netc::engine
