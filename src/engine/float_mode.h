#pragma once

#include <cstdint>

namespace netc::engine {

/// While it lives, this thread rounds to the nearest, traps on no floating-point exception, and treats denormals as
/// zero, since they can be a hundred times slower than other floats. Then the caller's own mode comes back.
class KernelFloatMode {
 public:
  KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode();

 private:
  std::uint64_t saved_;
};

}  // namespace netc::engine
