#include "engine/weight_store.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/shape.h"
#include "base/system.h"
#include "kernels/kernels.h"

namespace netc::engine {

float* ConstantMemory::allocate(Index floats) {
  // A tiny network fits the first chunk, and so never waits for a huge page to be cleared.
  constexpr Index kFirstChunkFloats = 24 << 10;
  constexpr Index kChunkFloats = 4 << 20;
  floats = round_up(floats, kernels::kMostLanes);
  if (floats + kernels::kMostLanes > free_floats_) {
    free_floats_ = std::max(floats + kernels::kMostLanes, chunks_.empty() ? kFirstChunkFloats : kChunkFloats);
    chunks_.push_back(allocate_pages(checked_multiply(free_floats_, sizeof(float))));
    free_ = reinterpret_cast<float*>(chunks_.back().get());
  }
  float* const start = free_;
  free_ += floats;
  free_floats_ -= floats;
  return start;
}

std::strong_ordering WeightStore::Key::operator<=>(const Key& other) const {
  if (const auto order = std::tie(weight, format) <=> std::tie(other.weight, other.format); order != 0) return order;
  return std::lexicographical_compare_three_way(
      values.begin(), values.end(), other.values.begin(), other.values.end(),
      [](float a, float b) { return std::bit_cast<std::uint32_t>(a) <=> std::bit_cast<std::uint32_t>(b); });
}

}  // namespace netc::engine
