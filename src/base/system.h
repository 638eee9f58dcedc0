#pragma once

// What netc asks of the operating system beyond POSIX. A port to another one changes system.cpp alone.

#include <cstddef>
#include <memory>

#include "base/index.h"

namespace netc {

/// The cores that this process may use, by its affinity and its cgroup's quota.
int usable_cores();

/// The bytes that this process may use, by the machine's memory, its cgroup and its resource limits.
Index usable_memory();

/// Zeroed memory that costs nothing until it is touched, and then comes in huge pages if there is enough of it.
/// Throws a Failure with E_RESOURCE if there is none.
std::shared_ptr<std::byte> allocate_pages(Index bytes);

/// Gives the system the pages that malloc holds free, where the C library has a way to.
void release_free_memory();

}  // namespace netc
