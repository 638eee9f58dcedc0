#include "engine/weight_store.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/shape.h"
#include "base/system.h"
#include "engine/constants.h"
#include "kernels/kernels.h"

namespace netc::engine {

float* ConstantMemory::allocate(Index floats) {
  // A tiny network fits the first chunk, and so never waits for a huge page to be cleared.
  constexpr Index kFirstChunkFloats = 24 << 10;
  constexpr Index kChunkFloats = 4 << 20;
  floats = round_up(floats, kernels::kMostLanes);
  const Index with_slack = floats + kernels::kMostLanes;
  bytes_ = checked_add(bytes_, checked_multiply(floats, sizeof(float)));
  if (kind_ == Exact) {
    const Tensor block = Tensor::allocate(DType::Float32, {with_slack});
    std::fill_n(block.as<float>(), with_slack, 0.F);
    blocks_.push_back(block.data);
    return block.as<float>();
  }
  if (with_slack > free_floats_) {
    const Index chunk = std::max(with_slack, blocks_.empty() ? kFirstChunkFloats : kChunkFloats);
    blocks_.push_back(allocate_pages(checked_multiply(chunk, sizeof(float))));
    free_ = reinterpret_cast<float*>(blocks_.back().get());
    free_floats_ = chunk;
  }
  float* const start = free_;
  free_ += floats;
  free_floats_ -= floats;
  return start;
}

std::strong_ordering WeightStore::Key::operator<=>(const Key& other) const {
  if (const auto order = std::tie(weight, format) <=> std::tie(other.weight, other.format); std::is_neq(order)) {
    return order;
  }
  return std::lexicographical_compare_three_way(
      values.begin(), values.end(), other.values.begin(), other.values.end(),
      [](float a, float b) { return std::bit_cast<std::uint32_t>(a) <=> std::bit_cast<std::uint32_t>(b); });
}

bool WeightStore::is_shareable(const Key& key) { return holds_across_programs(key.weight); }

const WeightStore::Entry* WeightStore::find(const Key& key) {
  const auto& by_key = shared_ != nullptr && is_shareable(key) ? shared_->by_key_ : by_key_;
  const auto found = by_key.find(key);
  std::shared_ptr<const Entry> entry = found == by_key.end() ? nullptr : found->second.lock();
  return entry ? used_.emplace_back(std::move(entry)).get() : nullptr;
}

const WeightStore::Entry* WeightStore::add(Key key, Entry entry, size_t first_part) {
  entry.parts.assign(used_.begin() + static_cast<Index>(first_part), used_.end());
  const auto& added = used_.emplace_back(std::make_shared<const Entry>(std::move(entry)));
  if (shared_ != nullptr && is_shareable(key)) {
    shared_->add(std::move(key), added);
  } else {
    by_key_.emplace(std::move(key), added);
  }
  return added.get();
}

void SharedWeights::add(WeightStore::Key key, const std::shared_ptr<const WeightStore::Entry>& entry) {
  by_key_.insert_or_assign(std::move(key), entry);
  // Sweeping whenever the keys have doubled takes a constant time for each.
  if (by_key_.size() <= 2 * size_after_sweep_) return;
  std::erase_if(by_key_, [](const auto& each) { return each.second.expired(); });
  size_after_sweep_ = by_key_.size();
}

}  // namespace netc::engine
