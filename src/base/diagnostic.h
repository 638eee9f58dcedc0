#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"

namespace netc {

/// docs/errors.md explains each. Those up to Resource have the names that HNDL gives the same mistakes.
enum class Code : std::uint8_t {
  Syntax,          ///< The text is not in the language.
  Name,            ///< A name is undefined, reserved, malformed or taken.
  Argument,        ///< An operator cannot take an argument's value.
  PolicyConflict,  ///< A policy does not exist, or contradicts an argument.
  Binding,         ///< Tensors are wired wrongly: a port is missing, or a result is unused.
  Capture,         ///< Something other than a tensor is passed to a port.
  Current,         ///< There is no current tensor.
  Output,          ///< An output is not one tensor.
  OutputArity,     ///< Unpacking does not match the results.
  Dtype,           ///< A port gets the wrong element type.
  Constraint,      ///< Shapes conflict.
  Reshape,         ///< Element counts conflict.
  Ambiguous,       ///< Nothing settles a shape.
  Schema,          ///< A declared port, a `tie` or a saved plan is malformed.
  Initialization,  ///< `init` is wrong.
  Trainability,    ///< `trainable` is wrong.
  StateVersion,    ///< A saved plan is of an unknown version.
  Pretrained,      ///< A published checkpoint is absent or unsupported.
  Resource,        ///< Past a limit.
  Data,            ///< An array is damaged, or holds values that its port cannot take.
  Weights,         ///< A weights file is damaged, or does not fit the network.
  Budget,          ///< A network costs more than `netc check` was told to allow.
  Usage,           ///< The command line is wrong.
  Io,              ///< A file cannot be opened, read or written.
};

/// "E_RESOURCE", or nothing for a number past the last code.
std::string_view name_of(Code code);

/// A place in a script. Lines and columns count from 1, and columns count characters.
struct Span {
  int line = 0;  ///< 0: nowhere in particular.
  int column = 0;
  int length = 0;

  /// From here to the end of `last`, if that is on the same line.
  [[nodiscard]] Span through(Span last) const {
    return last.line == line ? Span{line, column, last.column + last.length - column} : *this;
  }
};

struct Note {
  std::string message;
  Span span;
  bool is_help = false;  ///< It says what to do, where other notes say why.
};

struct Diagnostic {
  Code code;
  std::string message;
  std::string file;
  Span span;
  std::vector<Note> notes;

  Diagnostic& note(std::string text, Span at = {});
  /// Empty text adds nothing.
  Diagnostic& help(std::string text);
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

/// The same for a mistake at a place in a script.
[[noreturn]] void fail_at(Span span, Code code, std::string message, std::string_view help = {});

}  // namespace netc
