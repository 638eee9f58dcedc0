#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/operand.h"

namespace netc {

/// Names nodes as HNDL does, since weights files are keyed by those names. A node is `n` and its position unless
/// the call has `name=`, which in loops gains their iterations: `fc0_1`. Each macro around it adds a prefix:
/// `block_2_`.
class NodeNames {
 public:
  std::string prefix;
  std::vector<Index> iterations;

  /// For the call at `span`, which has `position` calls before it. Throws if the name is malformed or taken.
  std::string claim(const std::optional<Given>& name, Index position, Span span);

 private:
  std::string with_iterations(const Given& name);

  std::unordered_map<std::string, Span> taken_;
  std::unordered_map<std::string, Span> made_in_loops_;  ///< Without their prefixes.
};

}  // namespace netc
