#include "engine/layers/triples.h"

#include <cmath>
#include <random>
#include <utility>

namespace netc::engine {
namespace {

using kernels::Balance;
using kernels::Line;

constexpr Index kTileRows = kernels::Triples::kTileRows;
constexpr Index kSliceDepth = 800;  // A slice of weights and the next one stay in the second-level cache.
constexpr Index kLongBand = 260;    // The rows over which weights that are not cached are used.
constexpr Index kShortBand = 60;
constexpr Index kMostBandFloats = 1 << 20;

Index longest_band(const Panels& matrix) {
  if (matrix.floats() <= kCachedFloats / 2) return kShortBand;
  return std::clamp(kMostBandFloats / matrix.depth, kShortBand, kLongBand);
}

/// For each input channel, the power of two that is nearest to its weights' size. Moving it from the weights to the
/// input makes a feature's size that of its part in the sums. Random signs keep the excess from growing with the
/// inputs' mean.
std::vector<float> channel_scales(const kernels::Kernels& kernels, const float* packed, const Panels& matrix) {
  std::vector<float> squares(matrix.count() * matrix.depth);
  const float share = 1 / static_cast<float>(matrix.outputs);
  kernels.reduce({kernels::Reduce::Squares, true, packed, matrix.width, std::ssize(squares), matrix.width, share,
                  squares.data(), nullptr, 1});
  std::vector<float> scales(matrix.depth);
  for (Index panel = 0; panel < matrix.count(); ++panel) {
    for (Index k = 0; k < matrix.depth; ++k) scales[k] += squares[panel * matrix.depth + k];
  }
  std::mt19937 signs;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same plan every time.
  for (float& scale : scales) {
    constexpr int kMostExponent = 124;
    const int exponent = std::isfinite(scale) ? std::clamp(std::ilogb(scale), -kMostExponent, kMostExponent) : 0;
    scale = std::ldexp(signs() % 2 == 0 ? 1.F : -1.F, (exponent + 1) >> 1);
  }
  return scales;
}

/// A task takes one band of rows through some panels of weights. The band's balanced inputs stay in the scratch memory,
/// and serve the thread's next task too if that is the same band's. The list of its rows follows them.
class Triples {
 public:
  Triples(Planner& planner, const Convolution& conv, const View& in);

  [[nodiscard]] Index tasks() const { return ceil_div(rows_, band_) * groups(); }
  [[nodiscard]] Index scratch_floats() const { return band_ * (pitch_ + Index{sizeof(Line) / sizeof(float)}); }
  void operator()(const Frame& frame, Index task) const;

 private:
  [[nodiscard]] Index groups() const { return ceil_div(matrix_.count(), panels_per_task_); }
  void pack(Planner& planner, const Filter& filter);
  void multiply(const Frame& frame, const Line* rows, Index count, Index panel, bool plainly) const;

  const kernels::Kernels* kernels_;
  Panels matrix_;
  Place in_, out_, operand_;
  kernels::Epilogue epilogue_;
  bool prefetches_;
  Index rows_, band_, panels_per_task_;
  Index pitch_;  // Of a balanced row.
  Index slice_depth_;
  std::vector<Line> columns_;

  const float* bias_ = nullptr;
  float* weights_ = nullptr;
  std::vector<float> factors_, partners_, excess_, scales_;
  std::vector<bool> panel_is_even_;
};

Triples::Triples(Planner& planner, const Convolution& conv, const View& in)
    : kernels_(&planner.kernels()),
      matrix_(*kernels_, conv.shape.in_channels, conv.shape.out_channels, kernels::Triples::kPanelVectors),
      in_(in),
      out_(conv.out),
      operand_(conv.operand),
      epilogue_(conv.epilogue),
      prefetches_(!conv.weights_are_cached),
      rows_(in.size() / matrix_.depth),
      band_(even_share(rows_, longest_band(matrix_), kTileRows)),
      panels_per_task_(even_share(matrix_.count(), ceil_div(kTaskCycles, band_ * matrix_.depth * matrix_.vectors / 3))),
      pitch_(odd_lines(matrix_.depth + Balance::kRowFacts)),
      slice_depth_(even_share(matrix_.depth, kSliceDepth, 3)),
      columns_(matrix_.as_columns()) {
  pack(planner, conv.filter);
}

void Triples::pack(Planner& planner, const Filter& filter) {
  const Index depth = matrix_.depth;
  bias_ = pack_bias(planner, filter);
  weights_ = pack_filter(planner, filter, matrix_);
  factors_ = channel_scales(*kernels_, weights_, matrix_);
  std::vector<float> inverses(depth);
  for (Index k = 0; k < depth; ++k) inverses[k] = 1 / factors_[k];
  factors_.resize(round_up(depth, kernels::kMostLanes));
  partners_.resize(factors_.size());
  for (Index k = 0; k + 3 <= depth; k += 3) partners_[k] = factors_[k + 1];
  excess_.resize(matrix_.count() * matrix_.width);
  scales_.resize(excess_.size());
  for (Index first = 0; first < matrix_.outputs; first += matrix_.width) {
    panel_is_even_.push_back(kernels_->triples->balance_panel(weights_ + first * depth, depth, matrix_.width,
                                                              inverses.data(), &excess_[first], &scales_[first]));
  }
}

void Triples::multiply(const Frame& frame, const Line* rows, Index count, Index panel, bool plainly) const {
  const Index depth = matrix_.depth;
  const Index channel = panel * matrix_.width;
  const Index first_column = panel * matrix_.vectors;
  Balance balance{depth, &excess_[channel], &scales_[channel], plainly};
  kernels::Tap sum{};
  kernels::Product product{
      .scalars = {frame.scratch, rows, count, 1},
      .vectors = {weights_, &columns_[first_column], std::min(matrix_.vectors, std::ssize(columns_) - first_column),
                  matrix_.width},
      .panel_width = matrix_.vectors,
      .taps = &sum,
      .tap_count = 1,
      .out = frame.at(out_),
      .bias = bias_ + channel,
      .upcoming_step = std::min(2 * kernels::kMostLanes,
                                std::max<Index>(8, ceil_div(3 * matrix_.width, ceil_div(count, kTileRows)))),
      .balance = &balance};
  for (Index done = 0; done < depth; done += sum.depth) {
    sum = {done, done * matrix_.width, std::min(slice_depth_, depth - done)};
    balance.is_last_part = done + sum.depth == depth;
    if (balance.is_last_part) {
      product.epilogue = epilogue_;
      product.epilogue.operand = frame.at(operand_);
    }
    product.upcoming = weights_ + channel * depth + (done + sum.depth) * matrix_.width;
    product.upcoming_count = prefetches_ ? slice_depth_ * matrix_.width : 0;
    kernels_->triples->product(product);
    product.start = kernels::Product::Output;
  }
}

void Triples::operator()(const Frame& frame, Index task) const {
  const Index first = task / groups() * band_;
  const Index count = std::min(band_, rows_ - first);
  const Index depth = matrix_.depth;
  if (std::exchange(*frame.scratch_holds, first) != first) {
    kernels_->triples->balance_rows(frame.at(in_, first * depth), count, depth, factors_.data(), partners_.data(),
                                    frame.scratch, pitch_);
  }
  const Index first_panel = task % groups() * panels_per_task_;
  const Index end = std::min(matrix_.count(), first_panel + panels_per_task_);
  auto* const lines = reinterpret_cast<Line*>(frame.scratch + band_ * pitch_);
  Index usual = 0;
  for (Index row = 0, extreme = count; row < count; ++row) {
    const bool is_extreme = frame.scratch[row * pitch_ + depth + Balance::kIsExtreme] != 0;
    lines[is_extreme ? --extreme : usual++] = {row * pitch_, (first + row) * matrix_.outputs};
  }
  for (Index panel = first_panel; panel < end; ++panel) {
    if (usual > 0) multiply(frame, lines, usual, panel, !panel_is_even_[panel]);
    if (usual < count) multiply(frame, lines + usual, count - usual, panel, true);
  }
}

}  // namespace

bool suits_triples(const kernels::Kernels& kernels, const ConvShape& shape) {
  // With fewer rows, balancing the weights would cost a short job more than it saves.
  constexpr Index kLeastRows = 24;
  const auto is_pointwise = [](const Window& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.in == axis.out;
  };
  return kernels.triples != nullptr && shape.groups == 1 && is_pointwise(shape.y) && is_pointwise(shape.x) &&
         shape.batch * shape.y.out * shape.x.out >= kLeastRows && shape.in_channels >= kernels.lanes &&
         shape.out_channels > 2 * kernels.lanes;
}

void emit_triples(Planner& planner, const Convolution& conv) {
  const View in = planner.dense(conv.in[0].view, lanes_along(kChannels, 4));
  const Triples triples(planner, conv, in);
  planner.add({.kind = "product by triples",
               .reads = {in, conv.operand},
               .writes = {conv.out},
               .tasks = triples.tasks(),
               .run = triples,
               .scratch_floats = triples.scratch_floats(),
               .multiplies = true});
}

}  // namespace netc::engine
