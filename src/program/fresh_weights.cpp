#include "program/fresh_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "program/random.h"

namespace netc {
namespace {

using Floats = std::span<float>;

/// With several partial sums, so that it vectorises.
float dot(Floats a, Floats b) {
  constexpr std::size_t kLanes = 8;
  std::array<double, kLanes> sums{};
  std::size_t i = 0;
  for (; i + kLanes <= a.size(); i += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += double{a[i + lane]} * b[i + lane];
  }
  for (; i < a.size(); ++i) sums[0] += double{a[i]} * b[i];
  for (std::size_t lane = 1; lane < kLanes; ++lane) sums[0] += sums[lane];
  return static_cast<float>(sums[0]);
}

void add_scaled(double scale, Floats source, Floats target) {
  for (std::size_t i = 0; i < source.size(); ++i) target[i] = static_cast<float>(target[i] + scale * source[i]);
}

void make_unit(Floats vector) {
  const float length = std::max(std::sqrt(dot(vector, vector)), 1e-12F);
  for (float& value : vector) value /= length;
}

constexpr Index kColumnsAtOnce = 16;
using ColumnBlock = std::vector<std::array<float, kColumnsAtOnce>>;

/// Mirrors the last rows of the columns in the plane that is normal to a unit vector.
void reflect(Floats normal, ColumnBlock& block) {
  const auto rows = std::span(block).last(normal.size());
  std::array<float, kColumnsAtOnce> along{};
  for (std::size_t i = 0; i < normal.size(); ++i) {
#pragma GCC unroll 16
    for (Index column = 0; column < kColumnsAtOnce; ++column) along[column] += normal[i] * rows[i][column];
  }
  for (std::size_t i = 0; i < normal.size(); ++i) {
    const float twice = 2 * normal[i];
#pragma GCC unroll 16
    for (Index column = 0; column < kColumnsAtOnce; ++column) rows[i][column] -= twice * along[column];
  }
}

/// Uniform over orthogonal matrices, as PyTorch's sign-corrected QR is. It multiplies out the Householder reflections
/// that a QR of normal values would find (Stewart, 1980), without factorizing anything.
void draw_orthogonal(Random& random, Floats values, Index rows, float gain) {
  const Index columns = std::ssize(values) / rows;
  const Index count = std::min(rows, columns);
  const Index length = std::max(rows, columns);
  std::vector<std::vector<float>> normals;
  for (Index first = 0; first < count; first += kColumnsAtOnce) {
    const Index last = std::min(count, first + kColumnsAtOnce);
    ColumnBlock block(length);
    for (Index j = first; j < last; ++j) {
      std::vector<float>& normal = normals.emplace_back(length - j);
      random.normal(normal, 0, 1);
      make_unit(normal);
      block[j][j - first] = normal[0] < 0 ? gain : -gain;
      normal[0] += std::copysign(1.0F, normal[0]);
      make_unit(normal);
    }
    for (Index j = last - 1; j >= 0; --j) reflect(normals[j], block);
    for (Index k = 0; k < length; ++k) {
      for (Index j = first; j < last; ++j) {
        values[rows <= columns ? j * columns + k : k * columns + j] = block[k][j - first];
      }
    }
  }
}

float fan_deviation(const Initializer& initializer, const Shape& shape) {
  const auto size = static_cast<double>(element_count(shape));
  const double in = size / static_cast<double>(shape[0]);
  const double out = size / static_cast<double>(shape[1]);
  return static_cast<float>(initializer.scale / std::sqrt(std::array{in, out, (in + out) / 2}[initializer.fan]));
}

struct FreshWeights {
  const Program* program;
  std::uint64_t seed;

  [[nodiscard]] Random stream(const WeightDecl& weight, std::string_view suffix = "") const {
    return {seed, ((weight.node < 0 ? "" : program->nodes[weight.node]) + "." + weight.path).append(suffix)};
  }

  /// By PyTorch's 15 steps of power iteration. Both vectors start from the same draw, so that they match.
  void find_singular(const Initializer& initializer, Floats values) const {  // NOLINT(misc-no-recursion)
    Tensor matrix = (*this)(initializer.source);
    std::swap(matrix.shape[0], matrix.shape[initializer.axis]);
    std::swap(matrix.strides[0], matrix.strides[initializer.axis]);
    matrix = to_row_major(matrix, DType::Float32);
    std::vector<float> left(matrix.shape[0]);
    std::vector<float> right(element_count(matrix.shape) / matrix.shape[0]);
    const auto row = [&](std::size_t i) { return Floats(matrix.as<float>() + i * right.size(), right.size()); };
    stream(program->weights[initializer.source], ".singular").normal(right, 0, 1);
    for (int step = 0; step < 15; ++step) {
      for (std::size_t i = 0; i < left.size(); ++i) left[i] = dot(row(i), right);
      make_unit(left);
      std::fill(right.begin(), right.end(), 0);
      for (std::size_t i = 0; i < left.size(); ++i) add_scaled(left[i], row(i), right);
      make_unit(right);
    }
    std::ranges::copy(initializer.kind == Initializer::LeftSingular ? left : right, values.begin());
  }

  Tensor operator()(int index) const {  // NOLINT(misc-no-recursion)
    const int source = program->weights[index].alias_of;
    const WeightDecl& weight = program->weights[source < 0 ? index : source];
    const Initializer& how = weight.initializer;
    const auto mean = static_cast<float>(how.mean);
    const auto scale = static_cast<float>(how.scale);
    const auto low = static_cast<float>(how.low);
    const auto high = static_cast<float>(how.high);
    Tensor tensor = Tensor::allocate(DType::Float32, weight.shape);
    const Floats values(tensor.as<float>(), element_count(weight.shape));
    Random random = stream(weight);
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
      case Initializer::RightSingular: find_singular(how, values); break;
      case Initializer::Table:
        for (Index i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(how.element(i));
    }
    return is_float(weight.dtype) ? tensor : to_row_major(tensor, weight.dtype);
  }
};

}  // namespace

WeightLoader fresh_weights(const Program& program, std::uint64_t seed) { return FreshWeights{&program, seed}; }

}  // namespace netc
