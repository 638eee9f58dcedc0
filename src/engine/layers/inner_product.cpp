// A linear layer or a 1x1 convolution by Winograd's inner product. kernels/inner_product.cpp has the algebra and the
// error bound.

#include <cmath>
#include <limits>
#include <random>
#include <span>

#include "engine/layers/convolution.h"

namespace netc::engine {
namespace {

using kernels::Correction;
using kernels::Line;

/// For each input channel, the power of two that is nearest to its weights' size. Moving it from the weights to the
/// input makes a feature's size that of its part in the sums. Its sign is random, which the error bound relies on.
std::vector<float> channel_factors(const kernels::Kernels& kernels, const float* packed, const Panels& matrix) {
  std::vector<float> squares(matrix.count() * matrix.depth);
  kernels.reduce({.kind = kernels::Reduce::Squares,
                  .along_rows = true,
                  .in = packed,
                  .in_stride = matrix.width,
                  .rows = std::ssize(squares),
                  .length = matrix.width,
                  .scale = 1 / static_cast<float>(matrix.outputs),
                  .out = squares.data(),
                  .out_stride = 1});
  std::vector<float> factors(matrix.depth);
  for (Index panel = 0; panel < matrix.count(); ++panel) {
    for (Index k = 0; k < matrix.depth; ++k) factors[k] += squares[panel * matrix.depth + k];
  }
  std::mt19937 signs;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same plan every time.
  for (float& factor : factors) {
    constexpr int kMostExponent = 124;
    const int exponent = std::isfinite(factor) ? std::clamp(std::ilogb(factor), -kMostExponent, kMostExponent) : 0;
    factor = std::ldexp(signs() % 2 == 0 ? 1.F : -1.F, (exponent + 1) >> 1);
  }
  return factors;
}

BalancedFilter balance(ConstantMemory& memory, const kernels::Kernels& kernels, const Filter& filter) {
  const Tensor weight = filter.load();
  const Panels matrix(kernels, weight.shape[2], weight.shape[1], kernels.inner_product->panel_vectors);
  const Index depth = matrix.depth;
  float* const weights = memory.allocate(matrix.floats());
  for (Index first = 0; first < matrix.outputs; first += matrix.width) {
    write_panel(kernels, weight, filter.scale, 0, first, matrix.width, weights + first * depth);
  }

  BalancedFilter balanced{.matrix = matrix, .weights = weights, .factors = channel_factors(kernels, weights, matrix)};
  std::vector<float> inverses(depth);
  for (Index k = 0; k < depth; ++k) inverses[k] = 1 / balanced.factors[k];
  balanced.factors.resize(round_up(depth, kernels::kMostLanes));
  balanced.partners.resize(balanced.factors.size());
  const Index group = kernels.inner_product->group_terms;
  for (Index k = 0; k < depth - depth % kernels.inner_product->pass_terms; k += group) {
    balanced.partners[k] = balanced.factors[k + 1];
  }
  balanced.excess.resize(matrix.count() * matrix.width);
  balanced.scales.resize(balanced.excess.size());
  for (Index first = 0; first < matrix.outputs; first += matrix.width) {
    balanced.deficits.push_back(kernels.inner_product->balance_panel({.weights = weights + first * depth,
                                                                      .depth = depth,
                                                                      .width = matrix.width,
                                                                      .factors = inverses.data(),
                                                                      .excess = &balanced.excess[first],
                                                                      .scales = &balanced.scales[first]}));
  }
  return balanced;
}

/// The rows of a band, with those that tolerate a panel first. The list stands for as long as later panels would not
/// change it.
class RowList {
 public:
  /// The facts of row i are at `facts + offsets[i]`.
  RowList(std::span<Line> room, const float* facts, const Index* offsets, Index first_output, Index output_stride)
      : lines_(room), facts_(facts), offsets_(offsets), first_output_(first_output), output_stride_(output_stride) {}

  void sort_for(float deficit) {
    if (deficit <= least_passed_ && deficit > most_failed_) return;
    tolerant_ = 0;
    least_passed_ = std::numeric_limits<float>::max();
    most_failed_ = -1;
    size_t end = lines_.size();
    for (Index row = 0; row < std::ssize(lines_); ++row) {
      const float tolerance = facts_[offsets_[row] + Correction::kTolerance];
      const Line line{offsets_[row], first_output_ + row * output_stride_};
      if (deficit <= tolerance) {
        lines_[tolerant_] = line;
        ++tolerant_;
        least_passed_ = std::min(least_passed_, tolerance);
      } else {
        --end;
        lines_[end] = line;
        most_failed_ = std::max(most_failed_, tolerance);
      }
    }
  }
  [[nodiscard]] std::span<const Line> tolerant() const { return lines_.first(tolerant_); }
  [[nodiscard]] std::span<const Line> others() const { return lines_.subspan(tolerant_); }

 private:
  std::span<Line> lines_;
  const float* facts_;
  const Index* offsets_;
  Index first_output_, output_stride_;
  size_t tolerant_ = 0;
  float least_passed_ = -1;
  float most_failed_ = -1;
};

/// A task takes one band of rows through some panels of weights: for each slice of the depth, for each panel. So a
/// slice of the band stays in the second-level cache while the panels pass. The band's balanced inputs are in the
/// scratch memory, and serve the thread's next task too if that is the same band's. The list of its rows follows them.
class InnerProduct {
 public:
  InnerProduct(const Machine& machine, const Convolution& conv, const BalancedFilter& filter);

  [[nodiscard]] Index tasks() const { return ceil_div(rows_, band_) * tasks_per_band(); }
  [[nodiscard]] Index scratch_floats() const { return band_ * (pitch_ + Index{sizeof(Line) / sizeof(float)}); }
  void operator()(const TaskMemory& memory, Index task) const;

 private:
  [[nodiscard]] Index tasks_per_band() const { return ceil_div(matrix_.count(), panels_per_task_); }
  [[nodiscard]] const float* weights_at(Index panel, Index term) const {
    return filter_->weights + (panel * matrix_.depth + term) * matrix_.width;
  }
  void multiply(const TaskMemory& memory, const RowList& rows, Index panel, Index first_term, const float* next) const;

  const kernels::InnerProduct* kernel_;
  const BalancedFilter* filter_;
  Panels matrix_;
  Place in_, out_, operand_;
  const float* bias_;
  kernels::Epilogue epilogue_;
  Index rows_, band_;
  Index slice_depth_;
  Index panels_per_task_;
  Index prefetch_step_ = 0;  // Zero if the weights are not prefetched.
  Index pitch_;              // The room for a balanced row.
  Index facts_offset_;
  std::vector<Index> row_offsets_;
  std::vector<Line> columns_;
};

/// Weights that are not cached must serve many rows each time that they are fetched.
Index longest_band(const Machine& machine, const Panels& matrix) {
  constexpr Index kShortBand = 60;
  constexpr Index kLongBand = 260;
  constexpr Index kMostBandFloats = 1 << 20;
  if (matrix.floats() <= machine.cached_floats / 2) return kShortBand;
  return std::clamp(kMostBandFloats / matrix.depth, kShortBand, kLongBand);
}

InnerProduct::InnerProduct(const Machine& machine, const Convolution& conv, const BalancedFilter& filter)
    : kernel_(machine.kernels->inner_product),
      filter_(&filter),
      matrix_(filter.matrix),
      in_(conv.in[0].view),
      out_(conv.out),
      operand_(conv.operand),
      bias_(conv.bias),
      epilogue_(conv.epilogue),
      rows_(conv.shape.positions()),
      band_(even_share(rows_, longest_band(machine, matrix_), kernel_->tile_rows)),
      slice_depth_(even_share(matrix_.depth, machine.slice_floats / matrix_.width, kernel_->pass_terms)),
      pitch_(odd_lines(round_up(matrix_.depth, machine.kernels->lanes) + machine.kernels->lanes)),
      facts_offset_(round_up(matrix_.depth, machine.kernels->lanes) * kernel_->interleaved_rows),
      columns_(matrix_.as_columns()) {
  constexpr Index kOutputsForSlice = 128;  // Enough to pay for fetching a slice of the band.
  const Index for_time = ceil_div(3 * kTaskCycles, band_ * matrix_.depth * matrix_.vectors);
  const Index for_slices = slice_depth_ < matrix_.depth ? ceil_div(kOutputsForSlice, matrix_.width) : 1;
  panels_per_task_ = even_share(matrix_.count(), std::max(for_time, for_slices));
  if (!conv.weights_are_cached) {
    const Index evenly = ceil_div(kernel_->pass_terms * matrix_.width * kernel_->tile_rows, band_);
    prefetch_step_ = std::clamp<Index>(evenly, 8, machine.kernels->most_prefetch_step);
  }
  const Index interleaved = kernel_->interleaved_rows;
  for (Index row = 0; row < band_; ++row) {
    row_offsets_.push_back((row - row % interleaved) * pitch_ + row % interleaved * machine.kernels->lanes);
  }
}

/// One slice of one panel. `next` is the weights that will be needed after these.
void InnerProduct::multiply(const TaskMemory& memory, const RowList& rows, Index panel, Index first_term,
                            const float* next) const {
  const Index channel = panel * matrix_.width;
  const Index first_column = panel * matrix_.vectors;
  const Index columns = std::min(matrix_.vectors, std::ssize(columns_) - first_column);
  const kernels::Tap slice{.scalar = first_term * kernel_->interleaved_rows,
                           .vector = first_term * matrix_.width,
                           .depth = std::min(slice_depth_, matrix_.depth - first_term)};
  const Correction correction{.facts_offset = facts_offset_,
                              .column_excess = &filter_->excess[channel],
                              .column_scales = &filter_->scales[channel],
                              .is_last_slice = first_term + slice.depth == matrix_.depth};
  kernels::Product product{
      .vectors = {.data = filter_->weights, .lines = &columns_[first_column], .count = columns, .step = matrix_.width},
      .panel_width = matrix_.vectors,
      .taps = &slice,
      .tap_count = 1,
      .out = memory.at(out_),
      .start = first_term == 0 ? kernels::Product::Zero : kernels::Product::Output,
      .bias = bias_ + channel,
      .prefetch = {.next = next,
                   .end = next + (prefetch_step_ > 0 ? slice_depth_ * matrix_.width : 0),
                   .step = prefetch_step_},
      .correction = &correction};
  if (correction.is_last_slice) {
    product.epilogue = epilogue_;
    product.epilogue.operand = memory.at(operand_);
  }
  const auto run = [&](kernels::ProductKernel kernel, std::span<const Line> lines) {
    product.scalars = {.data = memory.scratch, .lines = lines.data(), .count = std::ssize(lines), .step = 1};
    if (!lines.empty()) product.prefetch.next = kernel(product);
  };
  run(kernel_->product, rows.tolerant());
  run(kernel_->direct_product, rows.others());
}

void InnerProduct::operator()(const TaskMemory& memory, Index task) const {
  const Index first = task / tasks_per_band() * band_;
  const Index count = std::min(band_, rows_ - first);
  const Index depth = matrix_.depth;
  memory.fill_scratch(first, [&] {
    kernel_->balance_rows({.in = memory.at(in_, first * depth),
                           .count = count,
                           .depth = depth,
                           .factors = filter_->factors.data(),
                           .partners = filter_->partners.data(),
                           .out = memory.scratch,
                           .out_offsets = row_offsets_.data(),
                           .facts_offset = facts_offset_});
  });

  RowList rows(std::span(reinterpret_cast<Line*>(memory.scratch + band_ * pitch_), count),
               memory.scratch + facts_offset_, row_offsets_.data(), first * matrix_.outputs, matrix_.outputs);
  const Index first_panel = task % tasks_per_band() * panels_per_task_;
  const Index end = std::min(matrix_.count(), first_panel + panels_per_task_);
  for (Index term = 0; term < depth; term += slice_depth_) {
    const float* const after_slice =
        term + slice_depth_ < depth ? weights_at(first_panel, term + slice_depth_) : weights_at(end, 0);
    for (Index panel = first_panel; panel < end; ++panel) {
      rows.sort_for(filter_->deficits[panel]);
      multiply(memory, rows, panel, term, panel + 1 < end ? weights_at(panel + 1, term) : after_slice);
    }
  }
}

}  // namespace

const BalancedFilter& pack_balanced(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter) {
  return store.find_or_pack(filter.key("balanced"),
                            [&](ConstantMemory& memory) { return balance(memory, kernels, filter); });
}

void emit_inner_product(Planner& planner, const Convolution& conv, const BalancedFilter& filter) {
  const InnerProduct product(planner.machine(), conv, filter);
  planner.add({.kind = "winograd inner product",
               .reads = {conv.in[0].view, conv.operand},
               .writes = {conv.out},
               .tasks = product.tasks(),
               .run = product,
               .scratch_floats = product.scratch_floats(),
               .multiplies = true});
}

}  // namespace netc::engine
