#include "base/system.h"

#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "base/diagnostic.h"
#include "base/shape.h"

namespace netc {
namespace {

/// The folders whose limits bind this process: its own cgroup's and each one above. `controller` matters for version 1.
std::vector<std::string> cgroup_folders(const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {  // ID:CONTROLLERS:PATH
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    const std::string root = controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
    for (std::string path = line.substr(second + 1); path.size() > 1; path.resize(path.rfind('/'))) {
      folders.push_back(root + path);
    }
    folders.push_back(root);
  }
  return folders;
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  Index cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  for (const std::string& folder : cgroup_folders("cpu")) {
    Index quota = 0;  // "max" and -1 mean that there is none.
    Index period = 0;
    std::ifstream(folder + "/cpu.max") >> quota >> period;
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, ceil_div(quota, period));
  }
  return static_cast<int>(std::max<Index>(cores, 1));
}

Index usable_memory() {
  Index bytes = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes)) {
    bytes = static_cast<Index>(limit.rlim_cur);
  }
  for (const std::string& folder : cgroup_folders("memory")) {
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
      Index most = 0;
      if (std::ifstream(folder + name) >> most) bytes = std::min(bytes, most);
    }
  }
  return bytes;
}

std::shared_ptr<std::byte> allocate_pages(Index bytes) {
  // One huge page costs about as much as touching 32 small ones. It also spreads evenly over the cache's sets.
  constexpr Index kHugePage = 2 << 20;
  const bool huge = bytes >= 128 << 10;
  const Index length = huge ? checked_add(bytes, 2 * kHugePage) / kHugePage * kHugePage : std::max<Index>(bytes, 1);
  void* const mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    fail(Code::Resource, "there is not enough memory for {} MiB more", ceil_div(bytes, 1 << 20));
  }
  auto* start = static_cast<std::byte*>(mapping);
  if (huge) {
    start += (kHugePage - reinterpret_cast<std::uintptr_t>(mapping) % kHugePage) % kHugePage;
    madvise(mapping, length, MADV_HUGEPAGE);
  }
  return {start, [=](std::byte*) { munmap(mapping, length); }};
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace netc
