#include "program/fresh_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <stdexcept>

#include "program/orthogonal.h"
#include "program/random.h"
#include "program/vectors.h"

namespace netc {
namespace {

float fan_deviation(const Initializer& initializer, const Shape& shape) {
  const auto size = static_cast<double>(element_count(shape));
  const double in = size / static_cast<double>(shape[0]);
  const double out = size / static_cast<double>(shape[1]);
  return static_cast<float>(initializer.scale / std::sqrt(std::array{in, out, (in + out) / 2}[initializer.fan]));
}

std::span<float> floats_of(const Tensor& tensor) {
  return {tensor.as<float>(), static_cast<std::size_t>(element_count(tensor.shape))};
}

Tensor draw(const WeightDecl& weight, Random random) {
  const Initializer& how = weight.initializer;
  const auto mean = static_cast<float>(how.mean);
  const auto scale = static_cast<float>(how.scale);
  const auto low = static_cast<float>(how.low);
  const auto high = static_cast<float>(how.high);
  Tensor tensor = Tensor::allocate(DType::Float32, weight.shape);
  const std::span<float> values = floats_of(tensor);
  switch (how.kind) {
    case Initializer::Constant: std::fill(values.begin(), values.end(), mean); break;
    case Initializer::Uniform: random.uniform(values, low, high); break;
    case Initializer::Normal: random.normal(values, mean, scale); break;
    case Initializer::TruncatedNormal: random.truncated_normal(values, mean, scale, low, high); break;
    case Initializer::FanUniform: {
      const float bound = std::sqrt(3.0F) * fan_deviation(how, weight.shape);
      random.uniform(values, -bound, bound);
      break;
    }
    case Initializer::FanNormal: random.normal(values, 0, fan_deviation(how, weight.shape)); break;
    case Initializer::Orthogonal: draw_orthogonal(random, values, weight.shape[0], scale); break;
    case Initializer::LeftSingular:
    case Initializer::RightSingular: throw std::logic_error("a singular vector is found, not drawn");
    case Initializer::Table:
      for (Index i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(how.element(i));
  }
  return is_float(weight.dtype) ? tensor : to_row_major(tensor, weight.dtype);
}

/// A weight under spectral norm, and its first singular vectors.
struct Spectral {
  int index = -1;
  Tensor weight;
  Tensor left;
  Tensor right;
};

/// By PyTorch's 15 steps of power iteration, on the matrix whose rows are `axis` of the weight.
void find_singular_vectors(Spectral& spectral, int axis, Random random) {
  Tensor matrix = spectral.weight;
  std::swap(matrix.shape[0], matrix.shape[axis]);
  std::swap(matrix.strides[0], matrix.strides[axis]);
  matrix = to_row_major(matrix, DType::Float32);
  spectral.left = Tensor::allocate(DType::Float32, {matrix.shape[0]});
  spectral.right = Tensor::allocate(DType::Float32, {element_count(matrix.shape) / matrix.shape[0]});
  const std::span<float> left = floats_of(spectral.left);
  const std::span<float> right = floats_of(spectral.right);
  const auto row = [&](std::size_t i) { return std::span(matrix.as<float>() + i * right.size(), right.size()); };
  random.normal(right, 0, 1);
  for (int step = 0; step < 15; ++step) {
    for (std::size_t i = 0; i < left.size(); ++i) left[i] = dot(row(i), right);
    make_unit(left);
    std::ranges::fill(right, 0);
    for (std::size_t i = 0; i < left.size(); ++i) add_scaled(left[i], row(i), right);
    make_unit(right);
  }
}

class FreshWeights {
 public:
  FreshWeights(const Program& program, std::uint64_t seed) : program_(program), seed_(seed) {
    for (const WeightDecl& weight : program.weights) {
      if (weight.initializer.source >= 0) spectral_axes_[weight.initializer.source] = weight.initializer.axis;
    }
  }

  Tensor load(int index) {
    index = program_.stored_weight(index);
    const Initializer& how = program_.weights[index].initializer;
    if (how.kind == Initializer::LeftSingular) return spectral(how.source).left;
    if (how.kind == Initializer::RightSingular) return spectral(how.source).right;
    return spectral_axes_.contains(index) ? spectral(index).weight : draw(program_.weights[index], stream(index));
  }

 private:
  [[nodiscard]] Random stream(int index, std::string_view suffix = "") const {
    const WeightDecl& weight = program_.weights[index];
    return {seed_, ((weight.node < 0 ? "" : program_.nodes[weight.node]) + "." + weight.path).append(suffix)};
  }

  /// The three are asked for one after another, so keeping the latest spares all work but the first.
  Spectral spectral(int index) {
    const std::lock_guard lock(mutex_);
    if (latest_.index != index) {
      const int stored = program_.stored_weight(index);
      latest_ = {};
      latest_.weight = draw(program_.weights[stored], stream(stored));
      find_singular_vectors(latest_, spectral_axes_.at(index), stream(index, ".singular"));
      latest_.index = index;
    }
    return latest_;
  }

  const Program& program_;
  std::uint64_t seed_;
  std::map<int, int> spectral_axes_;  ///< Initializer::axis, for each Initializer::source.
  std::mutex mutex_;
  Spectral latest_;
};

}  // namespace

WeightLoader fresh_weights(const Program& program, std::uint64_t seed) {
  return [weights = std::make_shared<FreshWeights>(program, seed)](int index) { return weights->load(index); };
}

}  // namespace netc
