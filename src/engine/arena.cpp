#include "engine/arena.h"

#include <algorithm>
#include <map>
#include <utility>

#include "kernels/kernels.h"

namespace netc::engine {
namespace {

constexpr Index kCacheLine = 64;

/// Whole cache lines, and one more, since the microkernel reads whole vectors.
Index room_for(const Buffer& buffer) { return round_up(buffer.bytes, kCacheLine) + kCacheLine; }

class FreeList {
 public:
  [[nodiscard]] Index peak() const { return peak_; }

  Index take(Index size) {
    const auto gap = std::ranges::find_if(gaps_, [&](const auto& entry) { return entry.second >= size; });
    if (gap == gaps_.end()) {
      end_ = checked_add(end_, size);
      peak_ = std::max(peak_, end_);
      return end_ - size;
    }
    const auto [start, room] = *gap;
    gaps_.erase(gap);
    if (room > size) gaps_[start + size] = room - size;
    return start;
  }

  void give_back(Index start, Index size) {
    if (const auto after = gaps_.extract(start + size)) size += after.mapped();
    if (const auto next = gaps_.lower_bound(start); next != gaps_.begin()) {
      const auto before = std::prev(next);
      if (before->first + before->second == start) {
        start = before->first;
        size += before->second;
        gaps_.erase(before);
      }
    }
    if (start + size == end_) {
      end_ = start;
    } else {
      gaps_[start] = size;
    }
  }

 private:
  std::map<Index, Index> gaps_;  // Sizes, by start.
  Index end_ = 0;
  Index peak_ = 0;
};

}  // namespace

void lay_out_arena(Plan& plan) {
  std::vector<const Step*> last_use(plan.buffers.size());
  for (const Step& step : plan.steps) {
    for (const auto* places : {&step.reads, &step.writes}) {
      for (const Place& place : *places) last_use[place.buffer] = &step;
    }
  }

  FreeList arena;
  std::vector<Index> held(plan.buffers.size());  // The room that each buffer has at present.
  for (const Step& step : plan.steps) {
    for (const Place& place : step.writes) {
      Buffer& buffer = plan.buffers[place.buffer];
      if (buffer.home != Buffer::Arena || held[place.buffer] > 0) continue;
      const int old = step.overwrites;
      if (old >= 0 && last_use[old] == &step && held[old] >= room_for(buffer)) {
        buffer.place = plan.buffers[old].place;
        std::swap(held[place.buffer], held[old]);
      } else {
        held[place.buffer] = room_for(buffer);
        buffer.place = arena.take(held[place.buffer]);
      }
    }
    for (const auto* places : {&step.reads, &step.writes}) {
      for (const Place& place : *places) {
        if (last_use[place.buffer] != &step || held[place.buffer] == 0) continue;
        arena.give_back(plan.buffers[place.buffer].place, std::exchange(held[place.buffer], 0));
      }
    }
    plan.scratch_floats = std::max(plan.scratch_floats, step.scratch_floats + kernels::kMostLanes);
  }
  plan.arena_bytes = arena.peak();
}

}  // namespace netc::engine
