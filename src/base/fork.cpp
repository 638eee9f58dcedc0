#include "base/fork.h"

#include <pthread.h>

#include <vector>

namespace netc {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<ForkSafeMutex*> mutexes;  // In the order of their construction.
  int depth = 0;                        // It changes only while the process has one thread.
};

Registry& registry();

void lock_all() {
  registry().mutex.lock();
  for (ForkSafeMutex* mutex : registry().mutexes) mutex->lock();
}

void unlock_all() {
  for (ForkSafeMutex* mutex : registry().mutexes) mutex->unlock();
  registry().mutex.unlock();
}

void enter_child() {
  ++registry().depth;
  unlock_all();
}

/// It is never destroyed, since a user's static Network may outlive any static of ours.
Registry& registry() {
  static Registry* const only = [] {
    pthread_atfork(lock_all, unlock_all, enter_child);
    return new Registry;
  }();
  return *only;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock lock(registry().mutex);
  registry().mutexes.push_back(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock lock(registry().mutex);
  std::erase(registry().mutexes, this);
}

int fork_depth() { return registry().depth; }

}  // namespace netc
