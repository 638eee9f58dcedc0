#pragma once

#include <span>
#include <string_view>

#include "base/diagnostic.h"

namespace netc {

struct Script;

/// Standard output and standard error. Writes are unbuffered, so gather a result before printing it.
class Console {
 public:
  Console(int output_descriptor, int error_descriptor) : output_(output_descriptor), error_(error_descriptor) {}

  /// A result. It throws a Failure with E_IO if the disk is full.
  void print(std::string_view text) const;

  /// Progress, or a remark.
  void print_error(std::string_view text) const;

  /// Errors as a person reads them, on standard error.
  void report(std::span<const Diagnostic> diagnostics, const Script* script = nullptr) const;

  /// A progress bar needs this.
  [[nodiscard]] bool error_is_terminal() const;

  [[nodiscard]] bool output_has_colour() const;
  [[nodiscard]] bool error_has_colour() const;

 private:
  int output_;
  int error_;
};

}  // namespace netc
