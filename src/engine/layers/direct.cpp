// A convolution as direct sums. Padding is never stored: the output is cut into regions, each with its own taps.

#include <map>

#include "base/text.h"
#include "engine/layers/convolution.h"
#include "engine/sweep.h"

namespace netc::engine {
namespace {

using kernels::Factor;
using kernels::Line;
using kernels::Product;
using kernels::Tap;

// A slice of weights and the next one stay in the second-level cache.
constexpr Index kSliceFloats = 32 << 10;
constexpr Index kFewPositions = 8;
constexpr Index kBlockPositions = 192;
constexpr Index kLongBand = 256;  // The positions over which weights that are not cached are used.
constexpr Index kRowsInPanel = 48;

/// Output positions of one region: pixels, or vectors of them. Their lines are relative, so that blocks share them.
struct Block {
  Index first_line, count;
  Index in, out;
  Index region;
  Index width;  ///< Product::panel_width, if the positions are the columns.
};

/// Output channels that one product computes. Their lines' weights are relative to its own.
struct Panel {
  Index first_line, count;
  Index in, out, weights, bias;
};

struct Microkernel {
  kernels::ProductKernel run;
  DType weights = DType::Float32;  ///< As they are packed.
};

Microkernel microkernel_for(const kernels::Kernels& kernels, const Convolution& conv, const Method& method) {
  if (method.in_pairs) return {kernels.pair_product};
  // A few positions spend their time waiting for weights, so those that are stored in 16 bits stay so.
  const DType stored = conv.filter.weight.dtype;
  const auto narrow = stored == DType::Float16    ? kernels.float16_product
                      : stored == DType::BFloat16 ? kernels.bfloat16_product
                                                  : nullptr;
  const bool waits = !conv.weights_are_cached && method.lanes == kChannels &&
                     conv.shape.batch * conv.shape.y.out * conv.shape.x.out <= kFewPositions;
  if (narrow != nullptr && waits && conv.filter.scale.empty() && !conv.activation) return {narrow, stored};
  return {kernels.product};
}

class Direct {
 public:
  Direct(Planner& planner, const Convolution& conv, const Method& method);

  [[nodiscard]] Index tasks() const {
    return (std::ssize(bands_) - 1) * ceil_div(std::ssize(panels_), panels_per_task_);
  }
  void operator()(const Frame& frame, Index task) const;

 private:
  void pack(Planner& planner, const Convolution& conv);
  void add_taps(const Convolution& conv, const Window::Segment& y, const Window::Segment& x);
  void add_blocks(const View& in, const View& out, Index most);
  Index lines_for(std::vector<Loop> loops, Index last_lanes);
  void run_panel(const Frame& frame, Index band, const Panel& panel) const;

  const kernels::Kernels* kernels_;
  Microkernel microkernel_;
  ImageAxis lanes_;
  bool prefetches_;
  Place in_, out_, operand_;
  kernels::Epilogue epilogue_;
  std::optional<kernels::Stage> activation_;

  const float* weights_ = nullptr;
  const float* bias_ = nullptr;
  Index in_step_ = 0;
  Index weight_step_ = 0;
  Index panel_vectors_ = 0;
  Index prefetch_step_ = 0;
  Index slices_ = 1;  // A long sum is added in slices of its depth.
  Index slice_depth_ = 1;
  Index panels_per_task_ = 1;

  std::vector<Line> channels_;
  std::vector<Panel> panels_;
  std::vector<Line> positions_;
  std::vector<Block> blocks_;
  std::vector<Index> bands_{0};  // Where each task's blocks start.
  std::vector<Tap> taps_;
  std::vector<Index> tap_starts_{0};  // By region, then slice.
};

Direct::Direct(Planner& planner, const Convolution& conv, const Method& method)
    : kernels_(&planner.kernels()),
      microkernel_(microkernel_for(*kernels_, conv, method)),
      lanes_(method.lanes),
      prefetches_(!conv.weights_are_cached && lanes_ == kChannels),
      in_(conv.in[0].view),
      out_(conv.out),
      operand_(conv.operand),
      epilogue_(conv.epilogue),
      activation_(conv.activation) {
  const ConvShape& shape = conv.shape;
  in_step_ =
      shape.in_channels == 1 ? conv.in[0].view.strides[kWidth] * shape.x.dilation : conv.in[0].view.strides[kChannels];
  pack(planner, conv);

  // A band is a task's worth of positions, or many more if each task must fetch its weights from afar.
  const Index position_cycles = std::max<Index>(shape.taps() * shape.in_channels, 4) * panels_[0].count / 2;
  const Index tile = lanes_ == kChannels ? 24 : 48;
  const Index band =
      prefetches_ ? kLongBand : round_up(ceil_div(kTaskCycles, position_cycles * std::ssize(panels_)), tile);
  for (const Window::Segment& y : shape.y.segments()) {
    for (const Window::Segment& x : shape.x.segments()) {
      View in = conv.in[0].view.sliced(kHeight, y.first * shape.y.stride, y.count, shape.y.stride);
      in = in.sliced(kWidth, x.first * shape.x.stride, x.count, shape.x.stride);
      add_blocks(in, conv.out.sliced(kHeight, y.first, y.count).sliced(kWidth, x.first, x.count),
                 std::min(band, prefetches_ ? kBlockPositions / 4 : kBlockPositions));
      add_taps(conv, y, x);
    }
  }
  Index total = 0;
  for (const Block& block : blocks_) total += block.count;
  const Index share = total <= band ? total : ceil_div(total, round_up(ceil_div(total, band), 2));
  // One tile reads each weight once, in order, and the processor prefetches that best by itself.
  prefetches_ = prefetches_ && total > kernels_->tile_rows[panel_vectors_];
  if (prefetches_) prefetch_step_ = std::max<Index>(8, prefetch_step(*kernels_, panel_vectors_, share));
  Index filled = 0;
  for (Index block = 0; block < std::ssize(blocks_); ++block) {
    filled += blocks_[block].count;
    if (filled >= share || block + 1 == std::ssize(blocks_)) {
      bands_.push_back(block + 1);
      filled = 0;
    }
  }
  panels_per_task_ = even_share(std::ssize(panels_), ceil_div(kTaskCycles, share * position_cycles));
}

void Direct::pack(Planner& planner, const Convolution& conv) {
  const ConvShape& shape = conv.shape;
  const Panels matrix(*kernels_, shape.taps() * shape.in_channels, shape.out_channels);
  bias_ = pack_bias(planner, conv.filter);
  weights_ = pack_filter(planner, conv.filter, matrix, microkernel_.weights);
  weight_step_ = matrix.width;
  panel_vectors_ = matrix.vectors;
  const Index depth = std::max<Index>(matrix.depth, 1);
  slice_depth_ = even_share(depth, kSliceFloats / (kernels_->panel_vectors * kernels_->lanes));
  slices_ = ceil_div(depth, slice_depth_);

  const Index out_stride = conv.out.strides[kChannels];
  channels_ = lanes_ == kChannels ? matrix.as_columns() : matrix.as_rows(out_stride);
  const Index lines = std::ssize(channels_);
  const Index share = lanes_ == kChannels ? matrix.vectors : kRowsInPanel;
  for (Index group = 0; group < shape.groups; ++group) {
    for (Index line = 0; line < lines; line += share) {
      panels_.push_back({line, std::min(share, lines - line),
                         group * shape.in_channels * conv.in[0].view.strides[kChannels],
                         group * matrix.outputs * out_stride, group * matrix.floats() + channels_[line].in,
                         group * matrix.outputs + line * (lanes_ == kChannels ? kernels_->lanes : 1)});
    }
  }
  for (Index line = lines; line-- > 0;) channels_[line].in -= channels_[line / share * share].in;
}

void Direct::add_taps(const Convolution& conv, const Window::Segment& y, const Window::Segment& x) {
  const ConvShape& shape = conv.shape;
  struct Run {
    Index in, first, depth;  // `first` is its place in the whole sum.
  };
  std::vector<Run> runs;
  for (Index i = y.first_tap; i < y.first_tap + y.taps; ++i) {
    for (Index j = x.first_tap; j < x.first_tap + x.taps; ++j) {
      const Run next{(i * shape.y.dilation - shape.y.padding) * conv.in[0].view.strides[kHeight] +
                         (j * shape.x.dilation - shape.x.padding) * conv.in[0].view.strides[kWidth],
                     (i * shape.x.taps + j) * shape.in_channels, shape.in_channels};
      Run* const last = runs.empty() ? nullptr : &runs.back();
      if (last != nullptr && last->first + last->depth == next.first && last->in + last->depth * in_step_ == next.in) {
        last->depth += next.depth;
      } else {
        runs.push_back(next);
      }
    }
  }
  auto run = runs.begin();
  for (Index slice = 1; slice <= slices_; ++slice) {
    while (run != runs.end() && run->first < slice * slice_depth_) {
      const Index depth = std::min(run->depth, slice * slice_depth_ - run->first);
      const Index weights = (run->first - (slice - 1) * slice_depth_) * weight_step_;
      taps_.push_back(lanes_ == kChannels ? Tap{run->in, weights, depth} : Tap{weights, run->in, depth});
      *run = {run->in + depth * in_step_, run->first + depth, run->depth - depth};
      if (run->depth == 0) ++run;
    }
    tap_starts_.push_back(std::ssize(taps_));
  }
}

enum : std::uint8_t { kOut, kIn };

/// Lists every turn of the loops, and returns where the list starts.
Index Direct::lines_for(std::vector<Loop> loops, Index last_lanes) {
  const Index start = std::ssize(positions_);
  const Loop innermost = take_innermost(loops);
  for (Index i = 0; i < innermost.count; ++i) {
    positions_.push_back({i * innermost.strides[kIn], i * innermost.strides[kOut],
                          i + 1 == innermost.count ? last_lanes : kernels_->lanes});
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

void Direct::add_blocks(const View& in, const View& out, Index most) {
  std::vector<Loop> loops =
      merge_loops({out, in}, lanes_ == kBatch ? Order{kHeight, kWidth, kBatch} : Order{kBatch, kHeight, kWidth});
  Index last_lanes = kernels_->lanes;
  if (lanes_ != kChannels) {
    const bool adjacent = !loops.empty() && loops.back().strides[kIn] == 1 && loops.back().strides[kOut] == 1;
    const Index length = adjacent ? take_innermost(loops).count : 1;
    loops.push_back({ceil_div(length, kernels_->lanes), {kernels_->lanes, kernels_->lanes}});
    last_lanes = length - (loops.back().count - 1) * kernels_->lanes;
  }
  // A block is the inner loops that fit, and a share of the next one.
  std::vector<Loop> inner;
  Index inner_count = 1;
  while (loops.size() > 1 && inner_count * loops.back().count <= most) {
    inner.insert(inner.begin(), take_innermost(loops));
    inner_count *= inner[0].count;
  }
  const Loop cut = take_innermost(loops);
  const Index share = std::min(cut.count, even_share(cut.count, most / inner_count, inner.empty() ? 12 : 1));
  std::map<std::pair<Index, Index>, Index> known_lines;
  const auto lines = [&](Index turns, bool is_last) {
    const Index lanes = is_last || !inner.empty() ? last_lanes : kernels_->lanes;
    const auto [entry, is_new] = known_lines.try_emplace({turns, lanes});
    if (is_new) {
      std::vector<Loop> nest = inner;
      nest.insert(nest.begin(), {turns, cut.strides});
      entry->second = lines_for(nest, lanes);
    }
    return entry->second;
  };
  const Index region = (std::ssize(tap_starts_) - 1) / slices_;
  Sweep(loops, {{}, 1}, {{}, 1}, out.size()).run(0, [&](const Offsets& at, Index, Index) {
    for (Index first = 0; first < cut.count; first += share) {
      const Index turns = std::min(share, cut.count - first);
      blocks_.push_back({lines(turns, first + turns == cut.count), turns * inner_count,
                         in.offset - in_.offset + at[kIn] + first * cut.strides[kIn],
                         out.offset - out_.offset + at[kOut] + first * cut.strides[kOut], region,
                         width_for_rows(*kernels_, panels_[0].count, turns * inner_count)});
    }
  });
}

void Direct::run_panel(const Frame& frame, Index band, const Panel& panel) const {
  const Index per_float = microkernel_.weights == DType::Float32 ? 1 : 2;
  const Index slice_floats = slice_depth_ * weight_step_ / per_float;
  for (Index slice = 0; slice < slices_; ++slice) {
    const float* const weights = weights_ + panel.weights / per_float + slice * slice_floats;
    const Factor channels{weights, &channels_[panel.first_line], panel.count, weight_step_};
    const float* upcoming = weights + slice_floats;
    const float* const upcoming_end = prefetches_ ? upcoming + slice_floats : upcoming;
    for (Index index = bands_[band]; index < bands_[band + 1]; ++index) {
      const Block& block = blocks_[index];
      const Factor positions{frame.at(in_) + block.in + panel.in, &positions_[block.first_line], block.count, in_step_};
      Product p = lanes_ == kChannels ? Product{positions, channels, panel_vectors_}
                                      : Product{channels, positions, block.width};
      const Index* const taps = &tap_starts_[block.region * slices_ + slice];
      p.taps = taps_.data() + taps[0];
      p.tap_count = taps[1] - taps[0];
      p.out = frame.at(out_) + block.out + panel.out;
      p.start = slice > 0 ? Product::Output : lanes_ == kChannels ? Product::ColumnBias : Product::RowBias;
      p.bias = bias_ + panel.bias;
      if (slice + 1 == slices_) {
        p.epilogue = epilogue_;
        p.activation = activation_ ? &*activation_ : nullptr;
        p.epilogue.operand = frame.at(operand_, block.out + panel.out);
      }
      p.upcoming = upcoming;
      p.upcoming_step = prefetch_step_;
      p.upcoming_count = upcoming_end - upcoming;
      upcoming = microkernel_.run(p);
    }
  }
}

void Direct::operator()(const Frame& frame, Index task) const {
  const Index panels = std::ssize(panels_);
  const Index band = panels_per_task_ >= panels ? task : task / ceil_div(panels, panels_per_task_);
  const Index first = panels_per_task_ >= panels ? 0 : task % ceil_div(panels, panels_per_task_) * panels_per_task_;
  for (Index panel = first; panel < std::min(panels, first + panels_per_task_); ++panel) {
    run_panel(frame, band, panels_[panel]);
  }
}

}  // namespace

void emit_direct(Planner& planner, const Convolution& conv, const Method& method) {
  const Direct direct(planner, conv, method);
  const ConvShape& shape = conv.shape;
  const std::string name = shape.taps() == 1 ? "product" : formatted("conv {}x{}", shape.y.taps, shape.x.taps);
  planner.add({.kind = name + (method.in_pairs ? ", in pairs" : lanes_label(method.lanes)),
               .reads = {conv.in[0].view, conv.operand},
               .writes = {conv.out},
               .tasks = direct.tasks(),
               .run = direct,
               .multiplies = true});
}

}  // namespace netc::engine
