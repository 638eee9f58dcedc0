// A convolution as direct sums: a matrix product of output positions by output channels, whose depth runs over the taps
// and the input channels. The microkernel reads the image where it lies, through lists of offsets, so windows are never
// copied out. Nor is padding stored. Instead the output is cut into regions, within which the same taps fall inside the
// image. A 3x3 filter with a padding of 1 has nine:
//
//     +---+-----------------+---+
//     | 4 |     6 taps      | 4 |     block   some positions of one region, for one call of the microkernel
//     +---+--------+--------+---+     band    consecutive blocks, for one task
//     |   | block  | block  |   |     panel   some output channels, whose weights are one run of memory
//     | 6 +---- 9 taps -----+ 6 |     slice   some of a panel's depth, whose weights stay in the cache
//     |   | block  | block  |   |
//     +---+--------+--------+---+     A task loops: for each of its panels, for each slice, for each block of its band.
//     | 4 |     6 taps      | 4 |
//     +---+-----------------+---+
//
// With channels in the lanes, a position is a pixel, and positions are the product's rows. Otherwise a position is a
// vector of samples or of neighbouring pixels, and positions are its columns.

#include <map>

#include "base/text.h"
#include "engine/layers/convolution.h"

namespace netc::engine {
namespace {

using kernels::Factor;
using kernels::Line;
using kernels::Product;
using kernels::Tap;

constexpr Index kBlockPositions = 192;
constexpr Index kLongBand = 256;  // The positions over which weights that are not cached are used.
constexpr Index kRowsInPanel = 48;

/// Its lines are relative to its own `in` and `out`, so that blocks of one shape share them.
struct PositionBlock {
  Index first_line, count;
  Index in, out;
  Index region;
  Index width;  ///< Product::panel_width, if the positions are the columns.
};

/// Its lines' weights are relative to its own.
struct ChannelPanel {
  Index first_line, count;
  Index in, out, weights, bias;
};

enum : std::uint8_t { kOut, kIn };  // The views in a Loop.

class Direct {
 public:
  Direct(const Machine& machine, const Convolution& conv, const PanelFilter& filter);

  [[nodiscard]] Index tasks() const { return (std::ssize(band_starts_) - 1) * tasks_per_band_; }
  void operator()(const TaskMemory& memory, Index task) const;

 private:
  void cut_channels(const Convolution& conv);
  void add_region(const Convolution& conv, const Window::Segment& y, const Window::Segment& x, Index most_positions);
  void add_taps(const Convolution& conv, const Window::Segment& y, const Window::Segment& x);
  void add_blocks(const View& in, const View& out, Index in_offset, Index out_offset, Index most_positions);
  Index add_lines(std::vector<Loop> loops, Index last_lanes);
  Index cut_bands(Index most_positions);
  void run_panel(const TaskMemory& memory, Index band, const ChannelPanel& panel) const;

  const kernels::Kernels* kernels_;
  PanelFilter filter_;
  ImageAxis lanes_;
  Place in_, out_, operand_;
  const float* bias_;
  kernels::Epilogue epilogue_;
  std::optional<kernels::Stage> activation_;
  Index in_step_;  // From one term of a sum to the next.
  Index slice_depth_, slices_;
  Index prefetch_step_ = 0;  // Zero if the weights are not prefetched.
  Index panels_per_task_ = 1;
  Index tasks_per_band_ = 1;

  std::vector<Line> channels_;
  std::vector<ChannelPanel> panels_;
  std::vector<Line> positions_;
  std::vector<PositionBlock> blocks_;
  std::vector<Index> band_starts_{0};  // Into the blocks.
  std::vector<Tap> taps_;
  std::vector<Index> tap_starts_{0};  // By region, then slice.
};

Direct::Direct(const Machine& machine, const Convolution& conv, const PanelFilter& filter)
    : kernels_(machine.kernels),
      filter_(filter),
      lanes_(conv.lanes),
      in_(conv.in[0].view),
      out_(conv.out),
      operand_(conv.operand),
      bias_(conv.bias),
      epilogue_(conv.epilogue),
      activation_(conv.activation) {
  const ConvShape& shape = conv.shape;
  const Strides& in_strides = conv.in[0].view.strides;
  // With one channel, a row of taps makes one run of terms.
  in_step_ = shape.in_channels == 1 ? in_strides[kWidth] * shape.x.dilation : in_strides[kChannels];
  const Index depth = std::max<Index>(filter.matrix.depth, 1);
  slice_depth_ = even_share(depth, machine.slice_floats / (kernels_->panel_vectors * kernels_->lanes));
  slices_ = ceil_div(depth, slice_depth_);
  cut_channels(conv);

  // A band is a task's worth of positions, or many more if each task must fetch its weights from afar.
  const bool fetches_weights = !conv.weights_are_cached && lanes_ == kChannels;
  const Index position_cycles = std::max<Index>(depth, 4) * panels_[0].count / 2;
  const Index whole_tiles = lanes_ == kChannels ? 24 : 48;  // A multiple of every tile's height, or width.
  const Index task_positions = round_up(ceil_div(kTaskCycles, position_cycles * std::ssize(panels_)), whole_tiles);
  const Index most_in_block = fetches_weights ? kBlockPositions / 4 : std::min(task_positions, kBlockPositions);
  for (const Window::Segment& y : shape.y.segments()) {
    for (const Window::Segment& x : shape.x.segments()) add_region(conv, y, x, most_in_block);
  }
  const Index band = cut_bands(fetches_weights ? kLongBand : task_positions);
  // A single tile reads each weight once, in order, and the processor prefetches that best by itself.
  if (fetches_weights && band > kernels_->tile_rows[filter.matrix.vectors]) {
    prefetch_step_ = std::max<Index>(8, prefetch_step(*kernels_, filter.matrix.vectors, band));
  }
  panels_per_task_ = even_share(std::ssize(panels_), ceil_div(kTaskCycles, band * position_cycles));
  tasks_per_band_ = ceil_div(std::ssize(panels_), panels_per_task_);
}

void Direct::cut_channels(const Convolution& conv) {
  const Panels& matrix = filter_.matrix;
  const Index out_stride = conv.out.strides[kChannels];
  channels_ = lanes_ == kChannels ? matrix.as_columns() : matrix.as_rows(out_stride);
  const Index lines = std::ssize(channels_);
  // A tile of very few rows has so few sums that it waits for each. It takes its neighbour's weights too, if it can.
  const Index doubled = 2 * matrix.vectors;
  const bool widens = doubled <= kernels_->most_columns && filter_.weights_per_float == 1 &&
                      conv.shape.positions() <= kernels_->tile_rows[doubled];
  const Index panel_lines = lanes_ != kChannels ? kRowsInPanel : widens ? doubled : matrix.vectors;
  const Index line_channels = lanes_ == kChannels ? kernels_->lanes : 1;
  for (Index group = 0; group < conv.shape.groups; ++group) {
    for (Index line = 0; line < lines; line += panel_lines) {
      panels_.push_back({.first_line = line,
                         .count = std::min(panel_lines, lines - line),
                         .in = group * conv.shape.in_channels * conv.in[0].view.strides[kChannels],
                         .out = group * matrix.outputs * out_stride,
                         .weights = group * matrix.floats() + channels_[line].in,
                         .bias = group * matrix.outputs + line * line_channels});
    }
  }
  for (Index line = lines - 1; line >= 0; --line) channels_[line].in -= channels_[line - line % panel_lines].in;
}

void Direct::add_region(const Convolution& conv, const Window::Segment& y, const Window::Segment& x,
                        Index most_positions) {
  const Index y_stride = conv.shape.y.stride;
  const Index x_stride = conv.shape.x.stride;
  const View& image = conv.in[0].view;
  const View in = image.sliced(kHeight, y.first * y_stride, y.count, y_stride)
                      .sliced(kWidth, x.first * x_stride, x.count, x_stride);
  const View out = conv.out.sliced(kHeight, y.first, y.count).sliced(kWidth, x.first, x.count);
  add_blocks(in, out, in.offset - image.offset, out.offset - conv.out.offset, most_positions);
  add_taps(conv, y, x);
}

/// Lists a region's terms as runs that are as long as the layout allows, and then cuts those where the slices end.
void Direct::add_taps(const Convolution& conv, const Window::Segment& y, const Window::Segment& x) {
  const ConvShape& shape = conv.shape;
  const Strides& strides = conv.in[0].view.strides;
  struct Run {
    Index in;
    Index first;  // Its place in the whole sum.
    Index depth;
  };
  std::vector<Run> runs;
  for (Index i = y.first_tap; i < y.first_tap + y.taps; ++i) {
    for (Index j = x.first_tap; j < x.first_tap + x.taps; ++j) {
      const Index down = i * shape.y.dilation - shape.y.padding;
      const Index across = j * shape.x.dilation - shape.x.padding;
      const Run next{.in = down * strides[kHeight] + across * strides[kWidth],
                     .first = (i * shape.x.taps + j) * shape.in_channels,
                     .depth = shape.in_channels};
      Run* const last = runs.empty() ? nullptr : &runs.back();
      if (last != nullptr && last->first + last->depth == next.first && last->in + last->depth * in_step_ == next.in) {
        last->depth += next.depth;
      } else {
        runs.push_back(next);
      }
    }
  }
  auto run = runs.begin();
  for (Index slice = 0; slice < slices_; ++slice) {
    const Index slice_end = (slice + 1) * slice_depth_;
    while (run != runs.end() && run->first < slice_end) {
      const Index depth = std::min(run->depth, slice_end - run->first);
      const Index weights = (run->first - slice * slice_depth_) * filter_.matrix.width;
      taps_.push_back(lanes_ == kChannels ? Tap{run->in, weights, depth} : Tap{weights, run->in, depth});
      *run = {.in = run->in + depth * in_step_, .first = run->first + depth, .depth = run->depth - depth};
      if (run->depth == 0) ++run;
    }
    tap_starts_.push_back(std::ssize(taps_));
  }
}

/// Adds a line for every pass through the loops, and returns where those start. The innermost loop's last vector has
/// `last_lanes`.
Index Direct::add_lines(std::vector<Loop> loops, Index last_lanes) {
  const Index start = std::ssize(positions_);
  const Loop innermost = take_innermost(loops);
  for (Index i = 0; i < innermost.count; ++i) {
    const Index lanes = i + 1 == innermost.count ? last_lanes : kernels_->lanes;
    positions_.push_back({i * innermost.strides[kIn], i * innermost.strides[kOut], lanes});
  }
  while (!loops.empty()) {
    const Loop loop = take_innermost(loops);
    const Index inner = std::ssize(positions_) - start;
    for (Index i = inner; i < inner * loop.count; ++i) {
      const Line line = positions_[start + i - inner];
      positions_.push_back({line.in + loop.strides[kIn], line.out + loop.strides[kOut], line.lanes});
    }
  }
  return start;
}

/// A region's positions are a nest of loops. A block is the inner loops that fit in it, and a share of the next one.
void Direct::add_blocks(const View& in, const View& out, Index in_offset, Index out_offset, Index most_positions) {
  std::vector<Loop> outer =
      merge_loops({out, in}, lanes_ == kBatch ? Order{kHeight, kWidth, kBatch} : Order{kBatch, kHeight, kWidth});
  Index last_lanes = kernels_->lanes;
  if (lanes_ != kChannels) {  // The innermost loop goes a vector at a time.
    const bool adjacent = !outer.empty() && outer.back().strides[kIn] == 1 && outer.back().strides[kOut] == 1;
    const Index length = adjacent ? take_innermost(outer).count : 1;
    outer.push_back({ceil_div(length, kernels_->lanes), {kernels_->lanes, kernels_->lanes}});
    last_lanes = length - (outer.back().count - 1) * kernels_->lanes;
  }
  std::vector<Loop> inner;
  Index inner_count = 1;
  while (outer.size() > 1 && inner_count * outer.back().count <= most_positions) {
    inner.insert(inner.begin(), take_innermost(outer));
    inner_count *= inner[0].count;
  }
  const Loop cut = take_innermost(outer);
  const Index share = std::min(cut.count, even_share(cut.count, most_positions / inner_count, inner.empty() ? 12 : 1));

  std::map<std::pair<Index, Index>, Index> known_lines;
  const auto lines_for = [&](Index count, bool is_last) {
    const Index lanes = is_last || !inner.empty() ? last_lanes : kernels_->lanes;
    const auto [entry, is_new] = known_lines.try_emplace({count, lanes});
    if (is_new) {
      std::vector<Loop> nest = inner;
      nest.insert(nest.begin(), {count, cut.strides});
      entry->second = add_lines(nest, lanes);
    }
    return entry->second;
  };
  const Index region = (std::ssize(tap_starts_) - 1) / slices_;
  const Sweep every_outer_pass(outer, {{}, 1}, {{}, 1}, out.size());
  every_outer_pass.run(0, [&](const Offsets& at, Index, Index) {
    for (Index first = 0; first < cut.count; first += share) {
      const Index count = std::min(share, cut.count - first);
      blocks_.push_back({.first_line = lines_for(count, first + count == cut.count),
                         .count = count * inner_count,
                         .in = in_offset + at[kIn] + first * cut.strides[kIn],
                         .out = out_offset + at[kOut] + first * cut.strides[kOut],
                         .region = region,
                         .width = width_for_rows(*kernels_, panels_[0].count, count * inner_count)});
    }
  });
}

/// Returns the positions in a band. There is one band or an even number, so that two threads get equal shares.
Index Direct::cut_bands(Index most_positions) {
  Index total = 0;
  for (const PositionBlock& block : blocks_) total += block.count;
  const Index band = total <= most_positions ? total : ceil_div(total, round_up(ceil_div(total, most_positions), 2));
  Index filled = 0;
  for (Index block = 0; block < std::ssize(blocks_); ++block) {
    filled += blocks_[block].count;
    if (filled >= band || block + 1 == std::ssize(blocks_)) {
      band_starts_.push_back(block + 1);
      filled = 0;
    }
  }
  return band;
}

void Direct::run_panel(const TaskMemory& memory, Index band, const ChannelPanel& panel) const {
  const Index slice_floats = slice_depth_ * filter_.matrix.width / filter_.weights_per_float;
  const bool weights_in_lanes = lanes_ == kChannels;
  Product product{.start = weights_in_lanes ? Product::ColumnBias : Product::RowBias, .bias = bias_ + panel.bias};
  Factor& channels = weights_in_lanes ? product.vectors : product.scalars;
  Factor& positions = weights_in_lanes ? product.scalars : product.vectors;
  for (Index slice = 0; slice < slices_; ++slice) {
    const float* const weights = filter_.weights + panel.weights / filter_.weights_per_float + slice * slice_floats;
    const float* const next_slice = weights + slice_floats;
    const bool is_last = slice + 1 == slices_;
    channels = {
        .data = weights, .lines = &channels_[panel.first_line], .count = panel.count, .step = filter_.matrix.width};
    product.prefetch = {
        .next = next_slice, .end = next_slice + (prefetch_step_ > 0 ? slice_floats : 0), .step = prefetch_step_};
    if (is_last) {
      product.epilogue = epilogue_;
      product.activation = activation_ ? &*activation_ : nullptr;
    }
    for (Index index = band_starts_[band]; index < band_starts_[band + 1]; ++index) {
      const PositionBlock& block = blocks_[index];
      const Index* const taps = &tap_starts_[block.region * slices_ + slice];
      positions = {.data = memory.at(in_, block.in + panel.in),
                   .lines = &positions_[block.first_line],
                   .count = block.count,
                   .step = in_step_};
      product.panel_width = weights_in_lanes ? panel.count : block.width;
      product.taps = taps_.data() + taps[0];
      product.tap_count = taps[1] - taps[0];
      product.out = memory.at(out_, block.out + panel.out);
      if (is_last) product.epilogue.operand = memory.at(operand_, block.out + panel.out);
      product.prefetch.next = filter_.product(product);
    }
    product.start = Product::Output;
  }
}

void Direct::operator()(const TaskMemory& memory, Index task) const {
  const Index band = task / tasks_per_band_;
  const Index first = task % tasks_per_band_ * panels_per_task_;
  for (Index panel = first; panel < std::min(std::ssize(panels_), first + panels_per_task_); ++panel) {
    run_panel(memory, band, panels_[panel]);
  }
}

}  // namespace

void emit_direct(Planner& planner, const Convolution& conv, const PanelFilter& filter) {
  const Direct direct(planner.machine(), conv, filter);
  const ConvShape& shape = conv.shape;
  const std::string name = shape.taps() == 1 ? "product" : formatted("conv {}x{}", shape.y.taps, shape.x.taps);
  const bool is_dot = filter.product == planner.kernels().bfloat16_dot_product;
  planner.add({.kind = name + (is_dot ? ", bfloat16 dot" : lanes_label(conv.lanes)),
               .reads = {conv.in[0].view, conv.operand},
               .writes = {conv.out},
               .tasks = direct.tasks(),
               .run = direct,
               .multiplies = true});
}

}  // namespace netc::engine
