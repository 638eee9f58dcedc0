#pragma once

#include <any>
#include <compare>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/index.h"

namespace netc::engine {

/// Memory for things that never change once they are written.
class ConstantMemory {
 public:
  /// Zeroed and aligned, with room to read a whole vector past the end. Successive calls give adjacent memory, so
  /// prefetching runs on from one layer to the next.
  float* allocate(Index floats);

 private:
  std::vector<std::shared_ptr<std::byte>> chunks_;
  float* free_ = nullptr;
  Index free_floats_ = 0;
};

/// Weights in the formats that the kernels read. Each is packed once, however many layers use it.
class WeightStore {
 public:
  struct Key {
    std::string weight;         ///< See identity_of.
    std::string format;         ///< Two keys with the same format hold the same type.
    std::vector<float> values;  ///< Any numbers that went into it besides, such as a batch norm's scales.

    /// By the values' bits, since NaN has no order.
    std::strong_ordering operator<=>(const Key& other) const;
  };

  /// Calls `pack(memory)` if there is no entry yet. The result lives as long as the store does.
  template <class Pack>
  const auto& find_or_pack(Key key, Pack pack) {
    using Packed = decltype(pack(memory_));
    auto entry = entries_.find(key);
    if (entry == entries_.end()) entry = entries_.emplace(std::move(key), pack(memory_)).first;
    return *std::any_cast<Packed>(&entry->second);
  }

 private:
  ConstantMemory memory_;
  std::map<Key, std::any> entries_;
};

}  // namespace netc::engine
