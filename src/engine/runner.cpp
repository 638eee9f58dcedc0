// The interpreter: takes each tile of a batch through the plan's steps.

#include <algorithm>
#include <chrono>

#include "engine/engine.h"
#include "engine/float_mode.h"
#include "engine/thread_pool.h"
#include "engine/workspace.h"

namespace netc {
namespace {

using engine::CallerBuffers;
using engine::Plan;
using engine::Step;
using Clock = std::chrono::steady_clock;

constexpr double kLeastSharedCycles = 40'000;       // Less work than this is not worth waking a thread for.
constexpr double kLeastSharedTileCycles = 200'000;  // Moving a smaller tile's values between cores costs what it gains.
constexpr Index kMostArenaBytes = 64 << 20;         // Of all threads together. Past this, they share one tile.

}  // namespace

struct Runner::State {
  const Plan* plan = nullptr;
  engine::ThreadPool pool;
  bool threads_take_tiles = false;
  std::vector<engine::Workspace> workspaces;
  std::vector<std::vector<double>> seconds;  // By thread and step, while profiling.
  Index tiles_before = 0;                    // Those of earlier runs, so that every step has a number of its own.
  Index tiles_now = 0;

  explicit State(int threads) : pool(threads), workspaces(threads) {}

  void use(const Plan& compiled) {
    plan = &compiled;
    const int threads = pool.threads();
    threads_take_tiles = threads > 1 && plan->arena_bytes * threads <= kMostArenaBytes;
    for (int thread = 0; thread < threads; ++thread) workspaces[thread].use(*plan, thread == 0 || threads_take_tiles);
  }

  /// With `shares_steps`, every thread helps with each step.
  void run_tile(const CallerBuffers& caller, Index tile, int thread, bool shares_steps) {
    engine::Workspace& workspace = workspaces[thread];
    std::byte* const* const buffers = workspace.begin_tile(caller, tile * plan->tile);
    Index serial = (tiles_before + tile) * std::ssize(plan->steps);
    for (const Step& step : plan->steps) {
      const Clock::time_point start = seconds.empty() ? Clock::time_point{} : Clock::now();
      ++serial;
      if (shares_steps && step.tasks > 1) {
        pool.run(step.tasks,
                 [&](Index task, int helper) { step.run(workspaces[helper].memory_for_step(buffers, serial), task); });
      } else {
        const engine::TaskMemory memory = workspace.memory_for_step(buffers, serial);
        for (Index task = 0; task < step.tasks; ++task) step.run(memory, task);
      }
      if (seconds.empty()) continue;
      const std::chrono::duration<double> spent = Clock::now() - start;
      seconds[thread][&step - plan->steps.data()] += spent.count();
    }
    workspace.end_tile(caller, tile * plan->tile);
  }

  /// Each thread takes whole tiles while there are enough for all. Then they share the steps of the rest.
  void run(const CallerBuffers& caller) {
    const engine::KernelFloatMode float_mode;
    const Index tiles = ceil_div(caller.batch, plan->tile);
    const Index threads = pool.threads();
    tiles_before += tiles_now;
    tiles_now = tiles;
    const bool shares_steps = threads > 1 && plan->tile_cycles > kLeastSharedTileCycles;
    Index whole = 0;
    if (threads_take_tiles && tiles > 1 && plan->tile_cycles * static_cast<double>(tiles) >= kLeastSharedCycles) {
      whole = shares_steps && tiles < 8 * threads ? tiles / threads * threads : tiles;
    }
    if (whole > 0) {
      const auto per_task = static_cast<Index>(engine::kTaskCycles / (plan->tile_cycles + 1)) + 1;
      const Index share = std::min(ceil_div(whole, threads), per_task);
      pool.run(ceil_div(whole, share), [&](Index task, int thread) {
        for (Index tile = task * share; tile < std::min(whole, (task + 1) * share); ++tile) {
          run_tile(caller, tile, thread, false);
        }
      });
    }
    for (Index tile = whole; tile < tiles; ++tile) run_tile(caller, tile, 0, shares_steps);
  }
};

Runner::Runner(const Engine& engine, int threads) : state_(std::make_unique<State>(std::max(threads, 1))) {
  use(engine);
}
Runner::Runner(Runner&&) noexcept = default;
Runner& Runner::operator=(Runner&&) noexcept = default;
Runner::~Runner() = default;

void Runner::use(const Engine& engine) { state_->use(*engine.plan_); }

void Runner::run(std::span<const void* const> inputs, std::span<void* const> outputs, Index batch) {
  state_->seconds.clear();
  state_->run({inputs, outputs, batch});
}

std::vector<StepTime> Runner::profile(std::span<const void* const> inputs, std::span<void* const> outputs,
                                      Index batch) {
  const std::vector<Step>& steps = state_->plan->steps;
  state_->seconds.assign(state_->workspaces.size(), std::vector<double>(steps.size()));
  const Clock::time_point start = Clock::now();
  state_->run({inputs, outputs, batch});
  const std::chrono::duration<double> wall = Clock::now() - start;

  std::vector<StepTime> profile;
  double total = 0;
  for (size_t index = 0; index < steps.size(); ++index) {
    profile.push_back({steps[index].kind, steps[index].nodes, steps[index].macs});
    for (const std::vector<double>& thread : state_->seconds) profile.back().seconds += thread[index];
    total += profile.back().seconds;
  }
  for (StepTime& step : profile) step.seconds *= total > 0 ? wall.count() / total : 0;
  return profile;
}

}  // namespace netc
