#include "io/signals.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>

#include "base/diagnostic.h"

namespace netc {
namespace {

// Handlers may touch only lock-free atomics.
std::array<std::atomic<const char*>, 1024> temporaries;
std::atomic<bool> page_was_lost;
std::atomic<std::uintptr_t> page_size;  // 0 until the handlers are installed.

void remove_temporaries_and_end(int number) {
  for (const auto& temporary : temporaries) {
    if (const char* const path = temporary.load()) unlink(path);
  }
  // The shell must see death by the signal, or a loop that runs netc would go on after Ctrl-C.
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

void replace_lost_page(int number, siginfo_t* info, void* /*context*/) {
  char* const address = static_cast<char*>(info->si_addr);
  char* const page = address - reinterpret_cast<std::uintptr_t>(address) % page_size;
  page_was_lost = true;
  if (info->si_code != BUS_ADRERR ||
      mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    remove_temporaries_and_end(number);
  }
}

}  // namespace

void install_signal_handlers() {
  struct sigaction action {};
  action.sa_handler = remove_temporaries_and_end;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPIPE}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    // What nohup or a background job ignores stays ignored.
    if (inherited.sa_handler != SIG_IGN || number == SIGPIPE) sigaction(number, &action, nullptr);
  }
  action.sa_handler = SIG_IGN;
  sigaction(SIGXFSZ, &action, nullptr);

  page_size = sysconf(_SC_PAGESIZE);
  action.sa_sigaction = replace_lost_page;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

void remove_on_signal(const std::string& path) {
  for (auto& temporary : temporaries) {
    const char* vacant = nullptr;
    if (temporary.compare_exchange_strong(vacant, path.c_str())) return;
  }
  fail(Code::Resource, "at most {} files can be written at once", temporaries.size());
}

void keep_on_signal(const std::string& path) {
  for (auto& temporary : temporaries) {
    if (temporary == path.c_str()) temporary = nullptr;
  }
}

bool may_map_files() { return page_size != 0; }

void require_no_lost_pages() {
  if (page_was_lost) fail(Code::Io, "part of a mapped file could not be read; its disk may be failing");
}

}  // namespace netc
