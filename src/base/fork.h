#pragma once

// Servers and data loaders fork after they have loaded a network. Only the forking thread lives on in the child, so
// the child must neither wait for a lock that another thread held, nor for a worker thread that it does not have.

#include <mutex>

namespace netc {

/// A mutex that `fork` waits for, so the child finds it free, and finds whole whatever it guards. A thread that holds
/// several must take them in the order of their construction, and must not construct or destroy one meanwhile.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// A number that is greater in a child than it was in the parent.
int fork_depth();

}  // namespace netc
