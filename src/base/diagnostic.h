#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"

namespace netc {

enum class Code : std::uint8_t {
  Resource,  ///< Past a limit.
  Data,      ///< An array is damaged, or holds values that its port cannot take.
  Weights,   ///< A weights file is damaged, or does not fit the network.
  Usage,     ///< The command line is wrong.
  Io,        ///< A file cannot be opened, read or written.
};

/// "E_RESOURCE"
std::string_view name_of(Code code);

/// A place in a script. Lines and columns count from 1, and columns count characters.
struct Span {
  int line = 0;  ///< 0: nowhere in particular.
  int column = 0;
  int length = 0;
};

struct Note {
  std::string message;
  Span span;
};

struct Diagnostic {
  Code code;
  std::string message;
  std::string file;
  Span span;
  std::vector<Note> notes;
};

/// Ends a job that cannot go on. Mistakes in a script are collected instead, so that all are reported.
class Failure : public std::exception {
 public:
  explicit Failure(Diagnostic diagnostic) : diagnostics{std::move(diagnostic)} {}
  explicit Failure(std::vector<Diagnostic> all) : diagnostics(std::move(all)) {}
  [[nodiscard]] const char* what() const noexcept override { return diagnostics.front().message.c_str(); }

  std::vector<Diagnostic> diagnostics;
};

template <class... Args>
[[noreturn]] void fail(Code code, fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  throw Failure(Diagnostic{code, formatted<Args...>(pattern, arguments...)});
}

}  // namespace netc
