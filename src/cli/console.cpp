#include "cli/console.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "report/diagnostic_text.h"

namespace netc {
namespace {

/// Gives errno, or 0.
int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Some CI runners hand their children a non-blocking pipe.
      pollfd ready{descriptor, POLLOUT, 0};
      poll(&ready, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool has_colour(int descriptor) {
  return isatty(descriptor) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
}

}  // namespace

void Console::print(std::string_view text) const {
  if (const int error = write_all(output_, text)) {
    fail(Code::Io, "cannot write to standard output: {}", std::strerror(error));
  }
}

void Console::print_error(std::string_view text) const { write_all(error_, text); }

void Console::report(std::span<const Diagnostic> diagnostics, const Script* script) const {
  if (!diagnostics.empty()) print_error(diagnostics_text(diagnostics, script, error_has_colour()));
}

bool Console::error_is_terminal() const { return isatty(error_) != 0; }
bool Console::output_has_colour() const { return has_colour(output_); }
bool Console::error_has_colour() const { return has_colour(error_); }

}  // namespace netc
