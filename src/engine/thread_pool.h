#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/index.h"

namespace netc::engine {

/// Runs the tasks of one loop at a time. Each thread starts on its own share, so that it finds the last step's results
/// in its own cache, and then helps the others. The caller waits for tasks, never for threads: one that is asleep or
/// has lost its core costs nothing. Threads start with the first loop, and again with the first after a fork.
class ThreadPool {
 public:
  explicit ThreadPool(int threads) : shares_(threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int threads() const { return static_cast<int>(shares_.size()); }

  /// Calls `body(task, thread)` for each task, and rethrows the exception of the earliest one that failed.
  template <class Body>
  void run(Index tasks, const Body& body) {
    run(tasks, &body,
        [](const void* closure, Index task, int thread) { (*static_cast<const Body*>(closure))(task, thread); });
  }

 private:
  using Call = void (*)(const void*, Index, int);
  struct alignas(64) Share {
    std::atomic<std::uint64_t> range{0};  // The next task in the high half, and the end in the low.
  };

  void run(Index tasks, const void* closure, Call call);
  void start_workers();
  void forget_parents_workers();
  void help(int thread);
  void serve(int thread);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::optional<int> started_at_;  // The fork_depth() of the process that has the workers.
  // A thread reads these only while it holds a task, and so while the caller waits.
  const void* closure_ = nullptr;
  Call call_ = nullptr;
  alignas(64) std::atomic<Index> unfinished_{0};
  alignas(64) std::atomic<std::uint32_t> loops_{0};
  std::atomic<bool> stopping_{false};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  Index failed_task_ = 0;
};

}  // namespace netc::engine
