#include "program/vectors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace netc {

float dot(std::span<const float> a, std::span<const float> b) {
  constexpr std::size_t kLanes = 8;  // Partial sums, so that it vectorises.
  std::array<double, kLanes> sums{};
  std::size_t i = 0;
  for (; i + kLanes <= a.size(); i += kLanes) {
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += double{a[i + lane]} * b[i + lane];
  }
  for (; i < a.size(); ++i) sums[0] += double{a[i]} * b[i];
  return static_cast<float>(std::accumulate(sums.begin() + 1, sums.end(), sums[0]));
}

void add_scaled(double scale, std::span<const float> source, std::span<float> target) {
  for (std::size_t i = 0; i < source.size(); ++i) target[i] = static_cast<float>(target[i] + scale * source[i]);
}

void make_unit(std::span<float> vector) {
  const float length = std::max(std::sqrt(dot(vector, vector)), 1e-12F);
  for (float& value : vector) value /= length;
}

}  // namespace netc
