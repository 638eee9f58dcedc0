// Multiplies out the Householder reflections that a QR of normal values would find (Stewart, 1980), without factorizing
// anything. Each column is worked out by itself, so neither the vectors' width nor the threads change a bit of it.

#include "program/orthogonal.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <vector>

#include "base/system.h"
#include "program/vectors.h"

namespace netc {
namespace {

constexpr Index kBlockColumns = 32;
constexpr double kMinWorkForThreads = 1e8;  ///< In elements times reflections: a few milliseconds.

struct alignas(64) Row : std::array<float, kBlockColumns> {};

/// Mirrors the last rows of a matrix, as many as `normal` has, in the plane that is normal to it.
struct Reflection {
  std::vector<float> normal;  ///< Of unit length.
  float sign;                 ///< Of the column that starts at its first row.
};

Reflection draw_reflection(Random& random, Index length) {
  std::vector<float> normal(length);
  random.normal(normal, 0, 1);
  make_unit(normal);
  const float sign = normal[0] < 0 ? 1 : -1;
  normal[0] += std::copysign(1.0F, normal[0]);
  make_unit(normal);
  return {std::move(normal), sign};
}

/// Applies the reflections from last to first. Reflection j starts at row j.
template <Index kLanes>
[[gnu::always_inline]] inline void reflect_by_lanes(std::span<const Reflection> reflections, std::span<Row> block) {
  using Vector [[gnu::vector_size(kLanes * sizeof(float)), gnu::may_alias]] = float;
  constexpr Index kVectors = kBlockColumns / kLanes;
  const auto row = [&](Index i) { return reinterpret_cast<Vector*>(block[i].data()); };
  const Index last = std::ssize(reflections) - 1;
  Vector along[kVectors]{};
  for (Index i = last; i < std::ssize(block); ++i) {
    for (Index v = 0; v < kVectors; ++v) along[v] += reflections[last].normal[i - last] * row(i)[v];
  }
  // Memory is the limit, so the pass that applies one reflection also measures the columns along the next.
  for (Index j = last; j > 0; --j) {
    const float* const normal = reflections[j].normal.data();
    const float* const next_normal = reflections[j - 1].normal.data();
    Vector along_next[kVectors]{};
    for (Index v = 0; v < kVectors; ++v) along_next[v] += next_normal[0] * row(j - 1)[v];
    for (Index i = 0; j + i < std::ssize(block); ++i) {
      const float twice = 2 * normal[i];
      const float next = next_normal[i + 1];
#pragma GCC unroll 8
      for (Index v = 0; v < kVectors; ++v) {
        row(j + i)[v] -= twice * along[v];
        along_next[v] += next * row(j + i)[v];
      }
    }
    for (Index v = 0; v < kVectors; ++v) along[v] = along_next[v];
  }
  for (Index i = 0; i < std::ssize(block); ++i) {
    for (Index v = 0; v < kVectors; ++v) row(i)[v] -= 2 * reflections[0].normal[i] * along[v];
  }
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] void reflect_avx512(std::span<const Reflection> reflections, std::span<Row> block) {
  reflect_by_lanes<16>(reflections, block);
}
[[gnu::target("avx2")]] void reflect_avx2(std::span<const Reflection> reflections, std::span<Row> block) {
  reflect_by_lanes<8>(reflections, block);
}
#endif

void reflect(std::span<const Reflection> reflections, std::span<Row> block) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return reflect_avx512(reflections, block);
  if (__builtin_cpu_supports("avx2")) return reflect_avx2(reflections, block);
#endif
  reflect_by_lanes<4>(reflections, block);
}

}  // namespace

void draw_orthogonal(Random& random, std::span<float> values, Index rows, float gain) {
  const Index columns = std::ssize(values) / rows;
  // The work is on a tall matrix. A wide one is its transpose.
  const Index width = std::min(rows, columns);
  const Index height = std::max(rows, columns);
  const Index row_stride = rows <= columns ? 1 : columns;
  const Index column_stride = rows <= columns ? columns : 1;

  std::vector<Reflection> reflections(width);
  for (Index j = 0; j < width; ++j) reflections[j] = draw_reflection(random, height - j);

  std::atomic<Index> blocks_left = ceil_div(width, kBlockColumns);
  const auto fill_blocks = [&] {
    std::vector<Row> block;
    for (Index first = 0; (first = --blocks_left * kBlockColumns) >= 0;) {
      const Index end = std::min(width, first + kBlockColumns);
      block.assign(height, {});
      for (Index j = first; j < end; ++j) block[j][j - first] = reflections[j].sign * gain;
      reflect(std::span(reflections).first(end), block);
      for (Index i = 0; i < height; ++i) {
        for (Index j = first; j < end; ++j) values[i * row_stride + j * column_stride] = block[i][j - first];
      }
    }
  };
  const bool is_large = static_cast<double>(values.size()) * static_cast<double>(width) > kMinWorkForThreads;
  std::vector<std::future<void>> helpers(is_large ? std::min<Index>(usable_cores(), blocks_left) - 1 : 0);
  for (std::future<void>& helper : helpers) helper = std::async(fill_blocks);
  fill_blocks();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace netc
