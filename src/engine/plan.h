#pragma once

// What the runner runs: the steps that take one tile of examples through the whole network.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/view.h"
#include "engine/weight_store.h"

namespace netc::engine {

struct Buffer {
  enum Home : std::uint8_t { Arena, Constant, Input, Output } home = Arena;
  Index bytes = 0;             ///< Of one in the arena.
  Index place = 0;             ///< The offset in the arena, in bytes, or the port.
  const void* data = nullptr;  ///< Of a constant.
  bool overread = false;       ///< A kernel reads past its end, so it cannot be a port.
};

/// The part of a View that a step keeps.
struct Place {
  int buffer = -1;
  Index offset = 0;  ///< In bytes.

  Place() = default;
  Place(const View& view)  // NOLINT(google-explicit-constructor)
      : buffer(view.buffer), offset(view.offset * size_of(view.dtype)) {}
};

/// What a task sees of memory.
struct TaskMemory {
  std::byte* const* buffers;
  float* scratch;        ///< This thread's own.
  Index* scratch_holds;  ///< What the thread's last task of this step left in `scratch`, or -1.

  /// `offset` counts elements. Null for a default Place.
  template <class Element = float>
  [[nodiscard]] Element* at(const Place& place, Index offset = 0) const {
    return place.buffer < 0 ? nullptr : reinterpret_cast<Element*>(buffers[place.buffer] + place.offset) + offset;
  }

  /// Calls `fill`, unless the scratch memory still holds what an earlier task filled it with for the same `key`.
  template <class Fill>
  void fill_scratch(Index key, Fill fill) const {
    if (*scratch_holds != key) fill();
    *scratch_holds = key;
  }
};

/// A task takes about this long: enough to hide the cost of handing it to a thread.
constexpr Index kTaskCycles = 12'000;

struct Step {
  std::string kind;
  std::vector<Place> reads;
  std::vector<Place> writes;
  /// Tasks write to different places, so they may run in any order and at once. Their number, like everything else in
  /// a plan, does not depend on the number of threads: any number gives the same bytes.
  Index tasks = 1;
  std::function<void(const TaskMemory&, Index task)> run;
  Index scratch_floats = 0;
  int overwrites = -1;      ///< A buffer that the output may take the place of, if no later step reads it.
  bool multiplies = false;  ///< In a profile, its instruction's multiply-accumulates count towards it.
  std::vector<int> nodes;
  double macs = 0;
};

/// A caller's buffer holds `parts` blocks of the batch's examples, one after the other.
struct BatchLayout {
  Index example_bytes;
  Index parts;
};

struct Plan {
  Index tile = 1;
  double tile_cycles = 0;  ///< An estimate.
  std::vector<BatchLayout> inputs;
  std::vector<BatchLayout> outputs;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  Index arena_bytes = 0;
  Index scratch_floats = 0;
  ConstantMemory constants;  ///< Tables and layouts that only this plan needs. Weights are in the store.
};

}  // namespace netc::engine
