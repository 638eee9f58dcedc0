// THE ERROR BOUND. Write r(o, c) for the root mean square of the taps that join input channel c to output channel o, or
// zero if one of them is. The promise counts each tap as at least that. Divide out the size of each output and of each
// channel, so that r is 1 on average, and multiply the channel's inputs x by its size, which is `typical`.
//
// An output's terms come to at least the sum over its window of each pixel's
//
//     terms = theta |x|_1 - D sqrt(energy),     where energy = sum over c of (largest(c) x(c))^2.
//
// Here largest(c) is the largest r of the channel, and D is the largest deficit of an output: see kernels/accuracy.h.
//
// Rounding errors are taken as independent, each with a root mean square of 0.43 u of what is rounded. So their
// variances add, and follow the squares of the partial sums. Those are at most the energy if the terms' signs are
// independent. Inputs that share a sign, as after a ReLU, add the square of their mean times the weights' own sum,
// which `coherence` measures. Together those are a pixel's
//
//     noise = energy + coherence |x|_1^2.
//
// The transforms carry each pixel's noise to each output of its tile with a known gain, so
//
//     variance = (0.43 u)^2 * WinogradShape::roundings * sum over the tile of gain * noise.
//
// An output passes if four standard deviations are within the promised share of its terms. Both sides take the worst
// output channel, and the terms are typically four times their bound, so the real margin is far wider.
//
// A pixel whose gain is zero plays no part in an output or in its test. With two outputs to a tile, that holds for
// every pixel after an output's window, which is why a causal layer may use those tiles.

#include "engine/layers/winograd_guard.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "kernels/accuracy.h"

namespace netc::engine {
namespace {

/// Trained filters have few r below this, and so a small deficit.
constexpr double kTheta = 0.25;
constexpr double kDeviations = 4;
constexpr double kRoundingRms = 0.43 * kernels::kUnitRoundoff;

double real(Index value) { return static_cast<double>(value); }
double square(double value) { return value * value; }

/// [outputs, inputs]: the root mean square of each filter's taps, which is negative if one of them is zero.
std::vector<float> filter_sizes(const float* weights, Index filters, Index taps) {
  std::vector<float> sizes(filters);
  for (float& size : sizes) {
    double squares = 0;
    bool has_zero = false;
    for (Index tap = 0; tap < taps; ++tap, ++weights) {
      squares += square(*weights);
      has_zero |= *weights == 0;
    }
    size = static_cast<float>(std::sqrt(squares / real(taps))) * (has_zero ? -1.F : 1.F);
  }
  return sizes;
}

FilterBounds measure(const Tensor& stored, const std::vector<float>& scale) {
  const Tensor weight = to_row_major(stored, DType::Float32);
  const Index outputs = weight.shape[1];
  const Index inputs = weight.shape[2];
  const Index taps = weight.shape[3] * weight.shape[4];
  const std::vector<float> sizes = filter_sizes(weight.as<float>(), outputs * inputs, taps);
  const auto mean_size = [&](Index output, const std::vector<double>& factors) {
    double total = 0;
    for (Index input = 0; input < inputs; ++input) total += std::abs(sizes[output * inputs + input]) * factors[input];
    return total / real(inputs);
  };
  const auto inverse = [](double size) { return size > 0 ? 1 / size : 0; };

  // Each channel's size, and then each output's. Those that are all zeros play no part.
  std::vector<double> typical(inputs);
  std::vector<double> per_channel(inputs, 1);
  for (Index output = 0; output < outputs; ++output) {
    const double share = inverse(mean_size(output, per_channel) * real(outputs));
    for (Index input = 0; input < inputs; ++input) typical[input] += std::abs(sizes[output * inputs + input]) * share;
  }
  std::ranges::transform(typical, per_channel.begin(), inverse);
  std::vector<double> per_output(outputs);
  std::vector<double> largest(inputs, 1);
  bool could_overflow = false;
  for (Index output = 0; output < outputs; ++output) {
    const double size = mean_size(output, per_channel);
    // The test passes inputs of up to 1e10, whose products with these weights must be finite.
    could_overflow |= !(size * std::max(1.0, scale.empty() ? 1.0 : std::abs(scale[output])) < 1e20);
    per_output[output] = inverse(size);
    for (Index input = 0; input < inputs; ++input) {
      const double r = std::abs(sizes[output * inputs + input]) * per_channel[input] * per_output[output];
      largest[input] = std::max(largest[input], r);
    }
  }

  FilterBounds bounds{.deficit = could_overflow ? std::numeric_limits<double>::infinity() : 0, .coherence = 0};
  std::vector<float> tap_sums(taps);
  for (Index output = 0; output < outputs; ++output) {
    if (per_output[output] == 0) continue;
    double shortfalls = 0;
    std::ranges::fill(tap_sums, 0.F);
    for (Index input = 0; input < inputs; ++input) {
      const Index filter = output * inputs + input;
      const double factor = per_channel[input] * per_output[output];
      const double shortfall = kTheta - std::max(sizes[filter], 0.F) * factor;
      if (shortfall > 0 && typical[input] > 0) shortfalls += square(shortfall / largest[input]);
      const float* const values = weight.as<float>() + filter * taps;
      for (Index tap = 0; tap < taps; ++tap) tap_sums[tap] += values[tap] * static_cast<float>(factor);
    }
    const double sums = std::inner_product(tap_sums.begin(), tap_sums.end(), tap_sums.begin(), 0.0);
    bounds.deficit = std::max(bounds.deficit, std::sqrt(shortfalls));
    bounds.coherence = std::max(bounds.coherence, sums / real(taps * inputs));
  }
  for (Index input = 0; input < inputs; ++input) {
    bounds.typical.push_back(static_cast<float>(typical[input]));
    // Even a channel with no weights must show a value that would overflow in the transforms.
    bounds.largest.push_back(static_cast<float>(std::max(largest[input] * typical[input], 1e-18)));
  }
  bounds.typical.resize(inputs + kernels::kMostLanes);
  bounds.largest.resize(inputs + kernels::kMostLanes);
  return bounds;
}

/// The constants of the test. Terms are in units that leave it as: the noise that reaches an output <= its terms^2.
kernels::WinogradTest test_for(const FilterBounds& bounds, const ConvShape& shape, const WinogradShape& form) {
  const double unit = kernels::kPromisedError / (kDeviations * kRoundingRms * std::sqrt(form.roundings()));
  const double phases = real(form.phases);
  // A coherent sum runs over all phases and stacked rows, but only a slice of it is ever added up at once.
  const double parts = phases * real(form.stacked_rows);
  const double coherence =
      bounds.coherence * parts * real(form.stacked_rows * form.slice_depth()) / square(real(form.depth));
  // Some phases may lack the first tap. Leaving it out for all of them only lowers the bound on the terms.
  const auto transformed = [&](const Window& axis) {
    return kernels::WinogradTest::Axis{
        .size = form.size, .outputs = form.outputs, .first_tap = form.leading_zeros(axis) > 0 ? 1 : 0};
  };
  return {
      .y = form.two_axes ? transformed(shape.y) : kernels::WinogradTest::Axis{.size = form.stacked_rows, .outputs = 1},
      .x = transformed(shape.x),
      .per_magnitude = static_cast<float>(unit * kTheta),
      .per_norm = static_cast<float>(unit * bounds.deficit * std::sqrt(phases)),
      .coherence = static_cast<float>(coherence)};
}

/// Sums single outputs of a convolution directly, a batch at a time. It copies each one's window into a row of a
/// matrix, so that the microkernel can do the work whatever the layout of the image.
class Repair {
 public:
  struct Output {
    Index sample, y, x;
  };
  static constexpr Index kMostOutputs = 48;

  Repair(const Machine& machine, const Convolution& conv, const PanelFilter& filter)
      : conv_(conv),
        filter_(filter),
        window_floats_(odd_lines(filter.matrix.depth)),
        result_floats_(round_up(conv.shape.out_channels, kernels::kMostLanes)),
        batch_(std::clamp<Index>(machine.cached_floats / window_floats_, 12, kMostOutputs)),
        rows_(rows_of(batch_, window_floats_, result_floats_)),
        columns_(filter.matrix.as_columns()),
        out_(conv.out),
        operand_(conv.operand) {
    for (const Convolution::Piece& piece : conv.in) in_.emplace_back(piece.view);
  }

  [[nodiscard]] Index batch() const { return batch_; }
  [[nodiscard]] Index scratch_floats() const { return batch_ * (window_floats_ + result_floats_); }

  void run(const TaskMemory& memory, std::span<const Output> outputs, float* scratch) const {
    float* const windows = scratch;
    float* const results = scratch + batch_ * window_floats_;
    const Index channels = conv_.shape.out_channels;
    const Index channel_stride = conv_.out.strides[kChannels];
    const bool has_operand = operand_.buffer >= 0;
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      copy_window(memory, outputs[i], windows + i * window_floats_);
      if (!has_operand) continue;
      copy_run(memory.at(operand_, offset_of(outputs[i])), channel_stride, results + i * result_floats_, 1, channels);
    }
    const kernels::Tap sum{.depth = filter_.matrix.depth};
    kernels::Product product{
        .scalars = {.data = windows, .lines = rows_.data(), .count = std::ssize(outputs), .step = 1},
        .vectors = {.data = filter_.weights,
                    .lines = columns_.data(),
                    .count = std::ssize(columns_),
                    .step = filter_.matrix.width},
        .panel_width = filter_.matrix.vectors,
        .taps = &sum,
        .tap_count = 1,
        .out = results,
        .start = kernels::Product::ColumnBias,
        .bias = conv_.bias,
        .epilogue = conv_.epilogue};
    product.epilogue.operand = has_operand ? results : nullptr;
    filter_.product(product);
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      copy_run(results + i * result_floats_, 1, memory.at(out_, offset_of(outputs[i])), channel_stride, channels);
    }
  }

 private:
  static void copy_run(const float* from, Index from_stride, float* to, Index to_stride, Index count) {
    if (from_stride == 1 && to_stride == 1) {
      std::copy_n(from, count, to);
      return;
    }
    for (Index i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
  }

  [[nodiscard]] Index offset_of(const Output& output) const {
    const Strides& strides = conv_.out.strides;
    return output.sample * strides[kBatch] + output.y * strides[kHeight] + output.x * strides[kWidth];
  }

  /// As [height, width, channels], with zeros for padding.
  void copy_window(const TaskMemory& memory, const Output& output, float* window) const {
    const ConvShape& shape = conv_.shape;
    const Index top = output.y * shape.y.stride - shape.y.padding;
    const Index left = output.x * shape.x.stride - shape.x.padding;
    const auto stored = [](Index at, Index repeats) { return repeats == 1 ? at : at / repeats; };
    for (Index y = top; y < top + shape.y.taps; ++y) {
      for (Index x = left; x < left + shape.x.taps; ++x) {
        if (y < 0 || y >= shape.y.in || x < 0 || x >= shape.x.in) {
          window = std::fill_n(window, shape.in_channels, 0.F);
          continue;
        }
        for (size_t piece = 0; piece < in_.size(); ++piece) {
          const auto& [view, repeats] = conv_.in[piece];
          const Index pixel = output.sample * view.strides[kBatch] + stored(y, repeats[0]) * view.strides[kHeight] +
                              stored(x, repeats[1]) * view.strides[kWidth];
          copy_run(memory.at(in_[piece], pixel), view.strides[kChannels], window, 1, view.shape[kChannels]);
          window += view.shape[kChannels];
        }
      }
    }
  }

  Convolution conv_;
  PanelFilter filter_;
  Index window_floats_, result_floats_;
  Index batch_;
  std::vector<kernels::Line> rows_, columns_;
  std::vector<Place> in_;
  Place out_, operand_;
};

/// A task takes blocks of tiles. For each it measures the inputs' pixels, tests the outputs, and repairs those that
/// fail.
class Guard {
 public:
  Guard(const Machine& machine, const Convolution& conv, const WinogradShape& form, const FilterBounds& bounds,
        const PanelFilter& direct);

  [[nodiscard]] Index tasks() const { return sweep_.tasks(); }
  [[nodiscard]] Index scratch_floats() const { return test_floats() + repair_.scratch_floats(); }
  void operator()(const TaskMemory& memory, Index task) const;

 private:
  enum : std::uint8_t { kImage, kTop, kLeft };  // What the sweep counts.
  struct Block {
    Index image, top, left, rows, columns;
  };

  [[nodiscard]] Sweep cut_into_blocks(const ConvShape& shape) const;
  /// The inputs that whole tiles of these outputs span.
  [[nodiscard]] Index inputs_for(Index outputs) const { return round_up(outputs, form_.outputs) + form_.taps() - 1; }
  [[nodiscard]] Index input_rows_for(Index rows) const {
    return form_.two_axes ? inputs_for(rows) : rows + form_.stacked_rows - 1;
  }
  /// Of one map, with a spare row for the kernel to read on into.
  [[nodiscard]] Index map_floats() const { return (input_rows_for(block_rows_) + 1) * pitch_; }
  [[nodiscard]] Index test_floats() const { return 3 * map_floats() + 4 * pitch_; }
  void measure_pixels(const TaskMemory& memory, const Block& block, const kernels::WinogradTest& test) const;

  const kernels::Kernels* kernels_;
  WinogradShape form_;
  const FilterBounds* bounds_;
  Index samples_;  // In one pixel.
  Index block_columns_, pitch_, block_rows_;
  Sweep sweep_;
  kernels::WinogradTest test_;
  std::vector<float> row_gains_, column_gains_;
  std::vector<PixelOffsets> inputs_;
  Repair repair_;
};

// The maps of a block stay in the first-level cache, and have enough rows that those between blocks are few.
constexpr Index kRowFloats = 160;
constexpr Index kMapFloats = 3000;
constexpr Index kLeastRows = 8;

Guard::Guard(const Machine& machine, const Convolution& conv, const WinogradShape& form, const FilterBounds& bounds,
             const PanelFilter& direct)
    : kernels_(machine.kernels),
      form_(form),
      bounds_(&bounds),
      samples_(conv.lanes == kBatch ? conv.shape.batch : 1),
      block_columns_(
          even_share(conv.shape.x.out, std::max<Index>(kRowFloats / samples_, form.two_axes ? 16 : 64), form.outputs)),
      pitch_(round_up(inputs_for(block_columns_) * samples_, kernels::kMostLanes)),
      block_rows_(even_share(conv.shape.y.out, std::clamp<Index>(kMapFloats / pitch_, kLeastRows, 2 * kLeastRows),
                             form.two_axes ? form.outputs : 1)),
      sweep_(cut_into_blocks(conv.shape)),
      test_(test_for(bounds, conv.shape, form)),
      inputs_(input_pixels(conv, form)),
      repair_(machine, conv, direct) {
  const std::vector<double> gains = form.noise_gains();
  row_gains_ =
      form.two_axes ? std::vector<float>(gains.begin(), gains.end()) : std::vector<float>(form.stacked_rows, 1);
  // Row d has each output's gain for the pixel that lies d - (outputs - 1) after it, or zero if that is in another
  // tile.
  column_gains_.resize((form.outputs - 1 + form.size) * pitch_);
  for (Index at = 0; at < pitch_; ++at) {
    const Index in_tile = at / samples_ % form.outputs;
    for (Index pixel = 0; pixel < form.size; ++pixel) {
      column_gains_[(pixel - in_tile + form.outputs - 1) * pitch_ + at] =
          static_cast<float>(gains[in_tile * form.size + pixel]);
    }
  }
  test_.pitch = pitch_;
  test_.samples = samples_;
}

Sweep Guard::cut_into_blocks(const ConvShape& shape) const {
  const Index pixel_cycles = 2 * ceil_div(form_.phases * shape.in_channels * samples_, kernels_->lanes) + 4;
  return {{{shape.batch / samples_, {1, 0, 0}}},
          {{shape.y.out, {0, 1, 0}}, block_rows_},
          {{shape.x.out, {0, 0, 1}}, block_columns_},
          kTaskCycles / pixel_cycles};
}

void Guard::measure_pixels(const TaskMemory& memory, const Block& block, const kernels::WinogradTest& test) const {
  std::fill_n(test.magnitudes, test.input_rows * pitch_, 0.F);
  std::fill_n(test.energies, test.input_rows * pitch_, 0.F);
  for (const PixelOffsets& in : inputs_) {
    const auto exists = [](Index offset) { return offset >= 0; };
    const Index* const columns = &in.columns[block.left];
    const Index* const first = std::find_if(columns, columns + inputs_for(block.columns), exists);
    const Index* const end = std::find_if_not(first, columns + inputs_for(block.columns), exists);
    for (Index row = 0; row < test.input_rows; ++row) {
      if (!exists(in.rows[block.top + row])) continue;
      const Index at = row * pitch_ + (first - columns) * samples_;
      kernels_->add_pixel_norms({.in = memory.at(in.place, block.image * in.image_stride + in.rows[block.top + row]),
                                 .offsets = first,
                                 .pixels = end - first,
                                 .channels = in.channels,
                                 .samples = samples_,
                                 .typical = &bounds_->typical[in.first_channel],
                                 .largest = &bounds_->largest[in.first_channel],
                                 .magnitudes = test.magnitudes + at,
                                 .energies = test.energies + at});
    }
  }
}

void Guard::operator()(const TaskMemory& memory, Index task) const {
  kernels::WinogradTest test = test_;
  test.magnitudes = memory.scratch;
  test.energies = test.magnitudes + map_floats();
  test.suspects = test.energies + map_floats();
  test.lines = test.suspects + map_floats();
  test.row_gains = row_gains_.data();
  test.column_gains = column_gains_.data();

  std::array<Repair::Output, Repair::kMostOutputs> failed;
  size_t count = 0;
  const auto repair = [&] {
    repair_.run(memory, std::span(failed).first(count), memory.scratch + test_floats());
    count = 0;
  };
  sweep_.run(task, [&](const Offsets& at, Index rows, Index columns) {
    const Block block{at[kImage], at[kTop], at[kLeft], rows, columns};
    test.input_rows = input_rows_for(rows);
    test.output_rows = rows;
    test.length = columns * samples_;
    measure_pixels(memory, block, test);
    if (!kernels_->winograd_test(test)) return;
    for (Index y = 0; y < rows; ++y) {
      const float* suspect = test.suspects + y * pitch_;
      for (Index x = 0; x < columns; ++x) {
        for (Index sample = 0; sample < samples_; ++sample, ++suspect) {
          if (*suspect == 0) continue;
          failed[count] = {block.image + sample, block.top + y, block.left + x};
          if (std::cmp_equal(++count, repair_.batch())) repair();
        }
      }
    }
  });
  if (count > 0) repair();
}

}  // namespace

const FilterBounds& measure_filter(WeightStore& store, const Filter& filter) {
  return store.find_or_pack(filter.key("bounds"),
                            [&](ConstantMemory&) { return measure(filter.load(), filter.scale); });
}

bool passes_ordinary_data(const FilterBounds& bounds, const ConvShape& shape, const WinogradShape& form) {
  // Pixels that are all alike, with a root mean square of 1, and as sparse as a trained network's after a ReLU.
  double depth = 0;
  double energy = 0;
  for (Index input = 0; input < shape.in_channels; ++input) {
    if (bounds.typical[input] == 0) continue;
    depth += real(form.phases);
    energy += real(form.phases) * square(bounds.largest[input] / bounds.typical[input]);
  }
  const double magnitude = std::max(depth / 3, std::sqrt(depth));
  const kernels::WinogradTest test = test_for(bounds, shape, form);
  const auto taps = [](const kernels::WinogradTest::Axis& axis) {
    return real(axis.size - axis.outputs + 1 - axis.first_tap);
  };
  const double window = taps(test.y) * taps(test.x);
  const double terms = window * (test.per_magnitude * magnitude - test.per_norm * std::sqrt(energy));
  // Strictly, since a filter of zeros has no terms, and fails on any data.
  return terms >
         std::sqrt(form.mean_noise_gain() * real(form.stacked_rows) * (energy + test.coherence * square(magnitude)));
}

void emit_winograd_guard(Planner& planner, const Convolution& conv, const WinogradShape& form,
                         const FilterBounds& bounds, const PanelFilter& direct) {
  const Guard guard(planner.machine(), conv, form, bounds, direct);
  Step step{.kind = "winograd guard",
            .reads = {conv.operand, conv.out},
            .writes = {conv.out},
            .tasks = guard.tasks(),
            .run = guard,
            .scratch_floats = guard.scratch_floats()};
  for (const Convolution::Piece& piece : conv.in) step.reads.emplace_back(piece.view);
  planner.add(std::move(step));
}

}  // namespace netc::engine
