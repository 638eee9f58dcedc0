// The interpreter: takes each tile of a batch through the plan's steps.

#include <chrono>
#include <cstring>
#include <utility>

#include "base/system.h"
#include "engine/engine.h"
#include "engine/plan.h"
#include "engine/thread_pool.h"

namespace netc {
namespace {

using engine::Buffer;
using engine::Plan;
using engine::PortLayout;
using engine::Step;
using Clock = std::chrono::steady_clock;

constexpr double kLeastSharedCycles = 40'000;       // Less work than this is not worth waking a thread for.
constexpr double kLeastSharedTileCycles = 200'000;  // Moving a smaller tile's values between cores costs what it gains.
constexpr Index kLargestArenaPerThread = 8 << 20;   // In floats.

struct Ports {
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  Index batch;
};

/// The memory for one tile at a time.
class alignas(64) Workspace {
 public:
  explicit Workspace(const Plan& plan) : plan_(plan), staged_(plan.inputs.size() + plan.outputs.size()) {}

  /// For this thread's part in step number `serial`, which may be on another thread's tile.
  engine::Frame frame(float* const* buffers, Index serial) {
    if (std::exchange(serial_, serial) != serial) scratch_holds_ = -1;
    if (!scratch_) scratch_ = allocate_pages(plan_.scratch_floats * Index{sizeof(float)});
    return {buffers, reinterpret_cast<float*>(scratch_.get()), &scratch_holds_};
  }

  /// Points the buffers at the tile that starts at example `first`.
  float* const* begin_tile(const Ports& ports, Index first) {
    if (!arena_) allocate();
    for (const size_t index : external_) {
      const Buffer& buffer = plan_.buffers[index];
      const bool is_input = buffer.home == Buffer::Input;
      const PortLayout& layout = (is_input ? plan_.inputs : plan_.outputs)[buffer.place];
      // Inputs are only read.
      auto* const whole = static_cast<std::byte*>(is_input ? const_cast<void*>(ports.inputs[buffer.place])
                                                           : ports.outputs[buffer.place]);
      std::byte* tile = whole + first * layout.example_bytes;
      if (needs_staging(layout, ports, first)) {
        tile = stage(buffer.place + (is_input ? 0 : std::ssize(plan_.inputs)), layout);
        if (is_input) exchange(layout, ports, first, whole, tile, true);
      }
      buffers_[index] = reinterpret_cast<float*>(tile);
    }
    return buffers_.data();
  }

  void end_tile(const Ports& ports, Index first) {
    for (Index port = 0; port < std::ssize(plan_.outputs); ++port) {
      const PortLayout& layout = plan_.outputs[port];
      if (!needs_staging(layout, ports, first)) continue;
      exchange(layout, ports, first, static_cast<std::byte*>(ports.outputs[port]),
               stage(std::ssize(plan_.inputs) + port, layout), false);
    }
  }

 private:
  void allocate() {
    arena_ = allocate_pages(checked_multiply(plan_.arena_floats, sizeof(float)));
    for (const Buffer& buffer : plan_.buffers) {
      if (buffer.home == Buffer::Input || buffer.home == Buffer::Output) external_.push_back(buffers_.size());
      buffers_.push_back(buffer.home == Buffer::Arena ? reinterpret_cast<float*>(arena_.get()) + buffer.place
                                                      : buffer.data);
    }
  }

  /// A short last tile, or one whose examples are not adjacent in the caller's buffer, goes through a copy.
  [[nodiscard]] bool needs_staging(const PortLayout& layout, const Ports& ports, Index first) const {
    return first + plan_.tile > ports.batch || (layout.parts > 1 && ports.batch != plan_.tile);
  }

  std::byte* stage(Index port, const PortLayout& layout) {
    if (!staged_[port]) staged_[port] = allocate_pages(layout.parts * plan_.tile * layout.example_bytes);
    return staged_[port].get();
  }

  void exchange(const PortLayout& layout, const Ports& ports, Index first, std::byte* whole, std::byte* tile,
                bool inwards) const {
    const Index room = plan_.tile * layout.example_bytes;
    const Index bytes = std::min(plan_.tile, ports.batch - first) * layout.example_bytes;
    for (Index part = 0; part < layout.parts; ++part, tile += room) {
      std::byte* const theirs = whole + (part * ports.batch + first) * layout.example_bytes;
      std::memcpy(inwards ? tile : theirs, inwards ? theirs : tile, bytes);
      if (inwards) std::memset(tile + bytes, 0, room - bytes);
    }
  }

  const Plan& plan_;
  std::shared_ptr<std::byte> arena_, scratch_;
  std::vector<std::shared_ptr<std::byte>> staged_;  // By input, then by output.
  std::vector<float*> buffers_;
  std::vector<size_t> external_;
  Index serial_ = 0;
  Index scratch_holds_ = -1;
};

}  // namespace

struct Runner::State {
  const Plan& plan;
  engine::ThreadPool pool;
  std::vector<Workspace> workspaces;
  std::vector<std::vector<double>> seconds;  // By thread and step, while profiling.
  Index tiles_run = 0;                       // By earlier runs. It numbers the steps.
  Index tiles_in_run = 0;

  State(const Plan& compiled, int threads) : plan(compiled), pool(threads), workspaces(threads, Workspace(compiled)) {}

  /// With `shares_steps`, every thread helps with each large step.
  void run_tile(const Ports& ports, Index tile, int thread, bool shares_steps) {
    Workspace& workspace = workspaces[thread];
    float* const* const buffers = workspace.begin_tile(ports, tile * plan.tile);
    Index serial = (tiles_run + tile) * std::ssize(plan.steps);
    for (const Step& step : plan.steps) {
      const Clock::time_point start = seconds.empty() ? Clock::time_point{} : Clock::now();
      ++serial;
      if (shares_steps && step.tasks > 1) {
        pool.run(step.tasks,
                 [&](Index task, int helper) { step.run(workspaces[helper].frame(buffers, serial), task); });
      } else {
        const engine::Frame frame = workspace.frame(buffers, serial);
        for (Index task = 0; task < step.tasks; ++task) step.run(frame, task);
      }
      if (seconds.empty()) continue;
      const std::chrono::duration<double> spent = Clock::now() - start;
      seconds[thread][&step - plan.steps.data()] += spent.count();
    }
    workspace.end_tile(ports, tile * plan.tile);
  }

  /// Each thread takes whole tiles while there are enough for all. Then they share the steps of the rest.
  void run(const Ports& ports) {
    const engine::FlushDenormals flush;
    const Index tiles = ceil_div(ports.batch, plan.tile);
    tiles_run += std::exchange(tiles_in_run, tiles);
    const Index threads = pool.threads();
    Index whole = tiles >= 8 * threads ? tiles : tiles / threads * threads;
    if (threads == 1 || plan.arena_floats > kLargestArenaPerThread ||
        plan.tile_cycles * static_cast<double>(tiles) < kLeastSharedCycles)
      whole = 0;
    if (whole > 0) {
      const Index share =
          std::min(ceil_div(whole, threads), static_cast<Index>(engine::kTaskCycles / (plan.tile_cycles + 1)) + 1);
      pool.run(ceil_div(whole, share), [&](Index task, int thread) {
        for (Index tile = task * share; tile < std::min(whole, (task + 1) * share); ++tile)
          run_tile(ports, tile, thread, false);
      });
    }
    for (Index tile = whole; tile < tiles; ++tile)
      run_tile(ports, tile, 0, threads > 1 && plan.tile_cycles > kLeastSharedTileCycles);
  }
};

Runner::Runner(const Engine& engine, int threads)
    : state_(std::make_unique<State>(*engine.plan_, std::max(threads, 1))) {}
Runner::Runner(Runner&&) noexcept = default;
Runner& Runner::operator=(Runner&&) noexcept = default;
Runner::~Runner() = default;

void Runner::run(std::span<const void* const> inputs, std::span<void* const> outputs, Index batch) {
  state_->seconds.clear();
  state_->run({inputs, outputs, batch});
}

std::vector<StepProfile> Runner::profile(std::span<const void* const> inputs, std::span<void* const> outputs,
                                         Index batch) {
  const std::vector<Step>& steps = state_->plan.steps;
  state_->seconds.assign(state_->workspaces.size(), std::vector<double>(steps.size()));
  const Clock::time_point start = Clock::now();
  state_->run({inputs, outputs, batch});
  const std::chrono::duration<double> wall = Clock::now() - start;

  std::vector<StepProfile> profile;
  double total = 0;
  for (size_t index = 0; index < steps.size(); ++index) {
    profile.push_back({steps[index].kind, steps[index].nodes, steps[index].macs});
    for (const std::vector<double>& thread : state_->seconds) profile.back().seconds += thread[index];
    total += profile.back().seconds;
  }
  for (StepProfile& step : profile) step.seconds *= total > 0 ? wall.count() / total : 0;
  return profile;
}

}  // namespace netc
