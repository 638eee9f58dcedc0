#include "engine/workspace.h"

#include <algorithm>
#include <cstring>

#include "base/system.h"

namespace netc::engine {
namespace {

/// Inputs are only read.
std::byte* start_of(const CallerBuffers& caller, bool is_input, Index index) {
  return static_cast<std::byte*>(is_input ? const_cast<void*>(caller.inputs[index]) : caller.outputs[index]);
}

}  // namespace

void Workspace::use(const Plan& plan, bool runs_tiles) {
  plan_ = &plan;
  serial_ = 0;
  ports_.clear();
  buffers_.clear();
  Index bytes = 0;
  const auto reserve = [&](Index size) {
    const Index start = bytes;
    bytes = checked_add(bytes, round_up(size, 64));
    return start;
  };
  reserve(plan.scratch_floats * Index{sizeof(float)});
  const Index arena = runs_tiles ? reserve(plan.arena_bytes) : 0;
  for (size_t index = 0; runs_tiles && index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    if (buffer.home != Buffer::Input && buffer.home != Buffer::Output) continue;
    const bool is_input = buffer.home == Buffer::Input;
    const BatchLayout layout = (is_input ? plan.inputs : plan.outputs)[buffer.place];
    const Index rows = layout.parts * plan.tile;
    ports_.push_back({index, is_input, buffer.place, layout, reserve(rows > 1 ? rows * layout.example_bytes : 0)});
  }
  if (bytes > capacity_ || !memory_) {
    // Room to spare, so that inputs which get a little longer each time do not each pay for fresh pages.
    const Index capacity = std::max(bytes, capacity_ + capacity_ / 2);
    memory_ = allocate_pages(capacity);
    capacity_ = capacity;
  }
  for (size_t index = 0; runs_tiles && index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    auto* const constant = static_cast<std::byte*>(const_cast<void*>(buffer.data));  // Steps only read it.
    buffers_.push_back(buffer.home == Buffer::Arena ? memory_.get() + arena + buffer.place : constant);
  }
}

/// A short last tile, or one whose examples are not adjacent in the caller's buffer, goes through a copy.
bool Workspace::needs_staging(const PortBuffer& port, const CallerBuffers& caller, Index first) const {
  return first + plan_->tile > caller.batch || (port.layout.parts > 1 && caller.batch != plan_->tile);
}

void Workspace::exchange(const PortBuffer& port, const CallerBuffers& caller, Index first) const {
  const Index room = plan_->tile * port.layout.example_bytes;
  const Index bytes = std::min(plan_->tile, caller.batch - first) * port.layout.example_bytes;
  for (Index part = 0; part < port.layout.parts; ++part) {
    std::byte* const theirs =
        start_of(caller, port.is_input, port.index) + (part * caller.batch + first) * port.layout.example_bytes;
    std::byte* const ours = memory_.get() + port.staging + part * room;
    std::memcpy(port.is_input ? ours : theirs, port.is_input ? theirs : ours, bytes);
    if (port.is_input) std::memset(ours + bytes, 0, room - bytes);
  }
}

std::byte* const* Workspace::begin_tile(const CallerBuffers& caller, Index first) {
  for (const PortBuffer& port : ports_) {
    const bool staged = needs_staging(port, caller, first);
    if (staged && port.is_input) exchange(port, caller, first);
    std::byte* const theirs = start_of(caller, port.is_input, port.index) + first * port.layout.example_bytes;
    buffers_[port.buffer] = staged ? memory_.get() + port.staging : theirs;
  }
  return buffers_.data();
}

void Workspace::end_tile(const CallerBuffers& caller, Index first) {
  for (const PortBuffer& port : ports_) {
    if (!port.is_input && needs_staging(port, caller, first)) exchange(port, caller, first);
  }
}

}  // namespace netc::engine
