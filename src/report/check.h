#pragma once

// The result of `netc check`, for people and for each kind of CI.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "program/costs.h"

namespace netc {

struct CheckedScript {
  std::string path;
  Index nodes = 0;
  std::optional<Costs> costs;  ///< If it resolved.
  std::string weights;         ///< The file that it was held to, if any.
  bool lacks_weights = false;  ///< The network has weights, but there was no file to hold it to.
  std::vector<Diagnostic> diagnostics;

  [[nodiscard]] bool passed() const { return diagnostics.empty(); }
};

Index count_failed(std::span<const CheckedScript> scripts);

/// "ok    m.net  3 nodes, 2,762 parameters, 2,688 MACs"
std::string check_line(const CheckedScript& script, bool colour);
/// "3 scripts: 2 passed, 1 failed"
std::string check_tally(std::span<const CheckedScript> scripts);

std::string check_annotations(std::span<const CheckedScript> scripts);
std::string check_junit(std::span<const CheckedScript> scripts);

}  // namespace netc
