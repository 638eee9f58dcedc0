#pragma once

#include <string>
#include <vector>

#include "base/diagnostic.h"

namespace netc {

/// Collects a script's mistakes. A place that is run many times, as in a loop, is reported once.
class DiagnosticList {
 public:
  /// Whether add() would keep a diagnostic with this code and place.
  [[nodiscard]] bool wants(Code code, Span span) const;
  /// The result is for adding notes to, until the next call.
  Diagnostic& add(Diagnostic diagnostic);

  template <class... Args>
  Diagnostic& error(Code code, Span span, fmt::format_string<const Args&...> pattern, const Args&... arguments) {
    return add({code, formatted<Args...>(pattern, arguments...), {}, span});
  }

  [[nodiscard]] bool empty() const { return kept_.empty(); }
  /// Those that have a diagnostic.
  [[nodiscard]] std::vector<int> lines() const;
  /// If so, looking for more mistakes is of no use.
  [[nodiscard]] bool full() const;

  /// In the order of the script, and few enough that any format stays under 20 kB.
  std::vector<Diagnostic> finish(const std::string& file);

 private:
  std::vector<Diagnostic> kept_;
  Diagnostic dropped_{};
};

}  // namespace netc
