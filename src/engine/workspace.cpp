#include "engine/workspace.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/system.h"

namespace netc::engine {
namespace {

/// Inputs are only read.
std::byte* start_of(const Ports& ports, bool is_input, Index index) {
  return static_cast<std::byte*>(is_input ? const_cast<void*>(ports.inputs[index]) : ports.outputs[index]);
}

}  // namespace

Workspace::Workspace(const Plan& plan, bool runs_tiles) : plan_(&plan) {
  Index bytes = 0;
  const auto reserve = [&](Index size) { return std::exchange(bytes, checked_add(bytes, round_up(size, 64))); };
  reserve(plan.scratch_floats * Index{sizeof(float)});
  const Index arena = runs_tiles ? reserve(plan.arena_floats * Index{sizeof(float)}) : 0;
  for (size_t index = 0; runs_tiles && index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    if (buffer.home != Buffer::Input && buffer.home != Buffer::Output) continue;
    const bool is_input = buffer.home == Buffer::Input;
    const PortLayout layout = (is_input ? plan.inputs : plan.outputs)[buffer.place];
    const Index rows = layout.parts * plan.tile;
    ports_.push_back({index, is_input, buffer.place, layout, reserve(rows > 1 ? rows * layout.example_bytes : 0)});
  }
  memory_ = allocate_pages(bytes);
  for (size_t index = 0; runs_tiles && index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    buffers_.push_back(buffer.home == Buffer::Arena ? reinterpret_cast<float*>(memory_.get() + arena) + buffer.place
                                                    : buffer.data);
  }
}

/// A short last tile, or one whose examples are not adjacent in the caller's buffer, goes through a copy.
bool Workspace::needs_staging(const Port& port, const Ports& ports, Index first) const {
  return first + plan_->tile > ports.batch || (port.layout.parts > 1 && ports.batch != plan_->tile);
}

void Workspace::exchange(const Port& port, const Ports& ports, Index first) const {
  const Index room = plan_->tile * port.layout.example_bytes;
  const Index bytes = std::min(plan_->tile, ports.batch - first) * port.layout.example_bytes;
  for (Index part = 0; part < port.layout.parts; ++part) {
    std::byte* const theirs =
        start_of(ports, port.is_input, port.index) + (part * ports.batch + first) * port.layout.example_bytes;
    std::byte* const ours = memory_.get() + port.staging + part * room;
    std::memcpy(port.is_input ? ours : theirs, port.is_input ? theirs : ours, bytes);
    if (port.is_input) std::memset(ours + bytes, 0, room - bytes);
  }
}

float* const* Workspace::begin_tile(const Ports& ports, Index first) {
  for (const Port& port : ports_) {
    const bool staged = needs_staging(port, ports, first);
    if (staged && port.is_input) exchange(port, ports, first);
    buffers_[port.buffer] = reinterpret_cast<float*>(staged ? memory_.get() + port.staging
                                                            : start_of(ports, port.is_input, port.index) +
                                                                  first * port.layout.example_bytes);
  }
  return buffers_.data();
}

void Workspace::end_tile(const Ports& ports, Index first) {
  for (const Port& port : ports_) {
    if (!port.is_input && needs_staging(port, ports, first)) exchange(port, ports, first);
  }
}

}  // namespace netc::engine
