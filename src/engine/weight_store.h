#pragma once

#include <any>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/index.h"

namespace netc::engine {

/// Memory for things that never change once they are written.
class ConstantMemory {
 public:
  enum Kind : std::uint8_t {
    /// For weights. Successive allocations are adjacent, in huge pages, so prefetching runs on from layer to layer.
    Chunks,
    /// Each allocation on its own. A network may keep hundreds of plans, so a plan's tables cannot take a huge page.
    Exact,
  };

  ConstantMemory() = default;
  explicit ConstantMemory(Kind kind) : kind_(kind) {}

  /// Zeroed and aligned, with room to read a whole vector past the end.
  float* allocate(Index floats);

  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  Kind kind_ = Exact;
  std::vector<std::shared_ptr<std::byte>> blocks_;
  float* free_ = nullptr;
  Index free_floats_ = 0;
  Index bytes_ = 0;
};

class SharedWeights;

/// The weights of one plan, in the formats that the kernels read. Each is packed once, however many layers use it.
class WeightStore {
 public:
  struct Key {
    std::string weight;         ///< See identity_of.
    std::string format;         ///< Two keys with the same format hold the same type.
    std::vector<float> values;  ///< Any numbers that went into it besides, such as a batch norm's scales.

    /// By the values' bits, since NaN has no order.
    std::strong_ordering operator<=>(const Key& other) const;
  };

  /// With `shared`, it takes what other plans have packed, and offers them what it packs. That must outlive the
  /// packing.
  explicit WeightStore(SharedWeights* shared = nullptr) : shared_(shared) {}

  /// Calls `pack(memory)` if there is no entry yet. The result lives as long as the store does.
  template <class Pack>
  const auto& find_or_pack(Key key, Pack pack, ConstantMemory::Kind kind = ConstantMemory::Chunks) {
    using Packed = decltype(pack(*chunks_));
    const Entry* entry = find(key);
    if (entry == nullptr) {
      const size_t first_part = used_.size();
      auto memory = kind == ConstantMemory::Chunks ? chunks_ : std::make_shared<ConstantMemory>();
      const Index bytes_before = memory->bytes();
      std::any packed = pack(*memory);
      if (kind == ConstantMemory::Exact || !is_shareable(key)) own_bytes_ += memory->bytes() - bytes_before;
      entry = add(std::move(key), {std::move(packed), std::move(memory)}, first_part);
    }
    return *std::any_cast<Packed>(&entry->packed);
  }

  /// What it packed that a plan for other sizes may have no use for.
  [[nodiscard]] Index own_bytes() const { return own_bytes_; }

  /// Call it once the plan is made. Keys take more memory than a small layer's weights.
  void forget_keys() { by_key_.clear(); }

 private:
  friend class SharedWeights;
  struct Entry {
    std::any packed;
    std::shared_ptr<ConstantMemory> memory;
    std::vector<std::shared_ptr<const Entry>> parts;  // Those that packing this one asked for. It may point into them.
  };

  static bool is_shareable(const Key& key);
  const Entry* find(const Key& key);
  const Entry* add(Key key, Entry entry, size_t first_part);

  SharedWeights* shared_;
  std::shared_ptr<ConstantMemory> chunks_ = std::make_shared<ConstantMemory>(ConstantMemory::Chunks);
  std::map<Key, std::weak_ptr<const Entry>> by_key_;
  std::vector<std::shared_ptr<const Entry>> used_;
  Index own_bytes_ = 0;
};

/// Lets the plans of programs that declare the same weights, with the same values, find what the others have packed.
/// It owns nothing: an entry goes with the last plan that uses it, so a bound on the plans bounds the entries too.
/// Only one thread at a time may make a plan with it.
class SharedWeights {
 private:
  friend class WeightStore;
  void add(WeightStore::Key key, const std::shared_ptr<const WeightStore::Entry>& entry);

  std::map<WeightStore::Key, std::weak_ptr<const WeightStore::Entry>> by_key_;
  size_t size_after_sweep_ = 0;
};

}  // namespace netc::engine
