#pragma once

// What the interpreter runs: the steps that take one tile of examples through the whole network.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/view.h"
#include "kernels/kernels.h"

namespace netc::engine {

struct Buffer {
  enum Home : std::uint8_t { Arena, Constant, Input, Output } home = Arena;
  Index floats = 0;
  Index place = 0;        ///< The offset in the arena, or the port.
  float* data = nullptr;  ///< Of a constant.
  bool overread = false;  ///< A kernel reads past its end, so it cannot be a port.
};

/// The part of a View that a step keeps.
struct Place {
  int buffer = -1;
  Index offset = 0;

  Place() = default;
  Place(const View& view) : buffer(view.buffer), offset(view.offset) {}  // NOLINT(google-explicit-constructor)
};

/// What a task sees of memory.
struct Frame {
  float* const* buffers;
  float* scratch;        ///< This thread's own.
  Index* scratch_holds;  ///< -1 when a step starts. A task may note here what it leaves in `scratch` for the next.

  /// Null for a default Place.
  [[nodiscard]] float* at(const Place& place, Index offset = 0) const {
    return place.buffer < 0 ? nullptr : buffers[place.buffer] + place.offset + offset;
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
  std::function<void(const Frame&, Index task)> run;
  Index scratch_floats = 0;
  int overwrites = -1;      ///< A buffer that the output may take the place of, if no later step reads it.
  bool multiplies = false;  ///< In a profile, its instruction's multiply-accumulates count towards it.
  std::vector<int> nodes;
  double macs = 0;
};

/// A port holds `parts` blocks of the batch's examples, one after the other.
struct PortLayout {
  Index example_bytes;
  Index parts;
};

struct Plan {
  const kernels::Kernels* kernels = nullptr;
  Index tile = 1;
  double tile_cycles = 0;  ///< An estimate.
  std::vector<PortLayout> inputs;
  std::vector<PortLayout> outputs;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  Index arena_floats = 0;
  Index scratch_floats = 0;
  std::vector<std::shared_ptr<std::byte>> constants;
};

}  // namespace netc::engine
