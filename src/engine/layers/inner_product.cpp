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
  for (Index k = 0; k + 3 <= depth; k += 3) balanced.partners[k] = balanced.factors[k + 1];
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

/// A task takes one band of rows through some panels of weights. The band's balanced inputs stay in the scratch memory,
/// and serve the thread's next task too if that is the same band's. The list of its rows follows them.
class InnerProduct {
 public:
  InnerProduct(const Machine& machine, const Convolution& conv, const BalancedFilter& filter);

  [[nodiscard]] Index tasks() const { return ceil_div(rows_, band_) * tasks_per_band(); }
  [[nodiscard]] Index scratch_floats() const { return band_ * (pitch_ + Index{sizeof(Line) / sizeof(float)}); }
  void operator()(const TaskMemory& memory, Index task) const;

 private:
  [[nodiscard]] Index tasks_per_band() const { return ceil_div(matrix_.count(), panels_per_task_); }
  void multiply(const TaskMemory& memory, std::span<const Line> rows, Index panel, bool directly) const;

  const kernels::InnerProduct* kernel_;
  const BalancedFilter* filter_;
  Panels matrix_;
  Place in_, out_, operand_;
  const float* bias_;
  kernels::Epilogue epilogue_;
  bool prefetches_;
  Index rows_, band_, panels_per_task_;
  Index pitch_;  // Of a balanced row.
  Index slice_depth_;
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
      prefetches_(!conv.weights_are_cached),
      rows_(conv.shape.positions()),
      band_(even_share(rows_, longest_band(machine, matrix_), kernel_->tile_rows)),
      panels_per_task_(even_share(matrix_.count(), ceil_div(3 * kTaskCycles, band_ * matrix_.depth * matrix_.vectors))),
      pitch_(odd_lines(matrix_.depth + Correction::kRowFacts)),
      slice_depth_(even_share(matrix_.depth, machine.slice_floats / matrix_.width, 3)),
      columns_(matrix_.as_columns()) {}

void InnerProduct::multiply(const TaskMemory& memory, std::span<const Line> rows, Index panel, bool directly) const {
  if (rows.empty()) return;
  const Index depth = matrix_.depth;
  const Index channel = panel * matrix_.width;
  const Index first_column = panel * matrix_.vectors;
  const Index columns = std::min(matrix_.vectors, std::ssize(columns_) - first_column);
  const Index tiles = ceil_div(std::ssize(rows), kernel_->tile_rows);
  Correction correction{.depth = depth,
                        .column_excess = &filter_->excess[channel],
                        .column_scales = &filter_->scales[channel],
                        .is_direct = directly};
  kernels::Tap slice{};
  kernels::Product product{
      .scalars = {.data = memory.scratch, .lines = rows.data(), .count = std::ssize(rows), .step = 1},
      .vectors = {.data = filter_->weights, .lines = &columns_[first_column], .count = columns, .step = matrix_.width},
      .panel_width = matrix_.vectors,
      .taps = &slice,
      .tap_count = 1,
      .out = memory.at(out_),
      .bias = bias_ + channel,
      .prefetch = {.step = std::clamp<Index>(ceil_div(3 * matrix_.width, tiles), 8, 2 * kernels::kMostLanes)},
      .correction = &correction};
  for (Index done = 0; done < depth; done += slice.depth) {
    slice = {done, done * matrix_.width, std::min(slice_depth_, depth - done)};
    correction.is_last_slice = done + slice.depth == depth;
    if (correction.is_last_slice) {
      product.epilogue = epilogue_;
      product.epilogue.operand = memory.at(operand_);
    }
    product.prefetch.next = filter_->weights + channel * depth + (done + slice.depth) * matrix_.width;
    product.prefetch.end = product.prefetch.next + (prefetches_ ? slice_depth_ * matrix_.width : 0);
    kernel_->product(product);
    product.start = kernels::Product::Output;
  }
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
                           .out_stride = pitch_});
  });

  // Rows that tolerate a panel are listed first. The list stands for as long as later panels would not change it.
  const std::span lines(reinterpret_cast<Line*>(memory.scratch + band_ * pitch_), count);
  size_t tolerant = 0;
  float least_passed = -1;
  float most_failed = -1;
  const auto list_rows = [&](float deficit) {
    tolerant = 0;
    least_passed = std::numeric_limits<float>::max();
    most_failed = -1;
    size_t end = lines.size();
    for (Index row = 0; row < count; ++row) {
      const float tolerance = memory.scratch[row * pitch_ + depth + Correction::kTolerance];
      const Line line{row * pitch_, (first + row) * matrix_.outputs};
      if (deficit <= tolerance) {
        lines[tolerant] = line;
        ++tolerant;
        least_passed = std::min(least_passed, tolerance);
      } else {
        --end;
        lines[end] = line;
        most_failed = std::max(most_failed, tolerance);
      }
    }
  };
  const Index first_panel = task % tasks_per_band() * panels_per_task_;
  for (Index panel = first_panel; panel < std::min(matrix_.count(), first_panel + panels_per_task_); ++panel) {
    const float deficit = filter_->deficits[panel];
    if (deficit > least_passed || deficit <= most_failed) list_rows(deficit);
    multiply(memory, lines.first(tolerant), panel, /*directly=*/false);
    multiply(memory, lines.subspan(tolerant), panel, /*directly=*/true);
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
