#pragma once

#include <span>

#include "engine/plan.h"

namespace netc::engine {

/// The caller's buffers for one run.
struct CallerBuffers {
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  Index batch;
};

/// One thread's memory, which holds one tile at a time.
class alignas(64) Workspace {
 public:
  /// Lays the memory out for a plan. It only ever grows. Without `runs_tiles` it needs only the scratch memory, for
  /// helping with another thread's steps.
  void use(const Plan& plan, bool runs_tiles);

  /// Points the buffers at the tile that starts at example `first`.
  std::byte* const* begin_tile(const CallerBuffers& caller, Index first);
  void end_tile(const CallerBuffers& caller, Index first);

  /// For this thread's part in a step, which may be on another thread's tile. No two steps have the same `serial`.
  TaskMemory memory_for_step(std::byte* const* buffers, Index serial) {
    if (serial_ != serial) scratch_holds_ = -1;
    serial_ = serial;
    return {buffers, reinterpret_cast<float*>(memory_.get()), &scratch_holds_};
  }

 private:
  struct PortBuffer {
    size_t buffer;
    bool is_input;
    Index index;
    BatchLayout layout;
    Index staging;  ///< An offset into the memory.
  };
  [[nodiscard]] bool needs_staging(const PortBuffer& port, const CallerBuffers& caller, Index first) const;
  void exchange(const PortBuffer& port, const CallerBuffers& caller, Index first) const;

  const Plan* plan_ = nullptr;
  std::shared_ptr<std::byte> memory_;  // Scratch, arena, staging. What is never touched costs nothing.
  Index capacity_ = 0;
  std::vector<std::byte*> buffers_;
  std::vector<PortBuffer> ports_;
  Index serial_ = 0;
  Index scratch_holds_ = -1;
};

}  // namespace netc::engine
