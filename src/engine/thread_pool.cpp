#include "engine/thread_pool.h"

#include <chrono>
#include <memory>
#include <system_error>
#include <utility>

#include "base/fork.h"
#include "engine/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace netc::engine {
namespace {

#if defined(__x86_64__)
void relax() { _mm_pause(); }
#else
void relax() { asm volatile("yield"); }
#endif

/// Spins until `done`, but for no longer than the gaps within a run. Returns whether it came to pass.
template <class Done>
bool spin_until(Done done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  for (int turn = 1; !done(); ++turn) {
    relax();
    if (turn % 256 != 0) continue;
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();  // The thread that is awaited may share this core.
  }
  return true;
}

}  // namespace

ThreadPool::~ThreadPool() {
  forget_parents_workers();
  stopping_ = true;
  ++loops_;
  loops_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(Index tasks, const void* closure, Call call) {
  closure_ = closure;
  call_ = call;
  unfinished_.store(tasks, std::memory_order_relaxed);
  for (int thread = 0; thread < threads(); ++thread) {
    const auto bound = [&](int index) { return static_cast<std::uint64_t>(ceil_div(tasks * index, threads())); };
    shares_[thread].range.store(bound(thread) << 32 | bound(thread + 1), std::memory_order_release);
  }
  ++loops_;
  loops_.notify_all();
  if (started_at_ != fork_depth()) start_workers();
  help(0);
  while (!spin_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) std::this_thread::yield();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::start_workers() {
  forget_parents_workers();
  started_at_ = fork_depth();
  try {
    for (int thread = 1; thread < threads(); ++thread) workers_.emplace_back(&ThreadPool::serve, this, thread);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that did start do all the work.
  }
}

/// In a child, their handles name no thread, so they can be neither joined nor detached, only overwritten.
void ThreadPool::forget_parents_workers() {
  if (workers_.empty() || started_at_ == fork_depth()) return;
  for (std::thread& worker : workers_) std::construct_at(&worker);
  workers_.clear();
}

void ThreadPool::help(int thread) {
  Index finished = 0;
  for (int turn = 0; turn < threads(); ++turn) {
    std::atomic<std::uint64_t>& range = shares_[(thread + turn) % threads()].range;
    // From the front of its own share, and from the back of another's.
    for (std::uint64_t seen = range.load(std::memory_order_relaxed); seen >> 32 < (seen & 0xFFFFFFFF);) {
      const std::uint64_t rest = turn == 0 ? seen + (std::uint64_t{1} << 32) : seen - 1;
      if (!range.compare_exchange_weak(seen, rest, std::memory_order_acquire, std::memory_order_relaxed)) continue;
      const auto task = static_cast<Index>(turn == 0 ? seen >> 32 : rest & 0xFFFFFFFF);
      try {
        call_(closure_, task, thread);
      } catch (...) {
        const std::scoped_lock lock(failure_mutex_);
        if (!failure_ || task < failed_task_) {
          failure_ = std::current_exception();
          failed_task_ = task;
        }
      }
      ++finished;
      seen = rest;
    }
  }
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

void ThreadPool::serve(int thread) {
  const KernelFloatMode float_mode;
  while (true) {
    const std::uint32_t seen = loops_;
    if (stopping_) return;
    help(thread);
    if (!spin_until([&] { return loops_.load(std::memory_order_acquire) != seen; })) loops_.wait(seen);
  }
}

}  // namespace netc::engine
