#include "cli/console.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "io/output_file.h"
#include "report/diagnostic_text.h"

namespace netc {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool has_colour(int descriptor) {
  return isatty(descriptor) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
}

}  // namespace

void Console::print(std::string_view text) const {
  if (!write_all(output_, text)) fail(Code::Io, "cannot write to standard output: {}", std::strerror(errno));
}

void Console::print_error(std::string_view text) const { write_all(error_, text); }

void Console::report(std::span<const Diagnostic> diagnostics, const Script* script) const {
  if (!diagnostics.empty()) print_error(diagnostics_text(diagnostics, script, error_has_colour()));
}

bool Console::error_is_terminal() const { return isatty(error_) != 0; }
bool Console::output_has_colour() const { return has_colour(output_); }
bool Console::error_has_colour() const { return has_colour(error_); }

}  // namespace netc
