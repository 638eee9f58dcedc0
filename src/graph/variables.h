#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/operand.h"

namespace netc {

/// A running script's variables. A macro sees its caller's, and what it assigns is undone when it returns.
class Variables {
 public:
  /// Null if it has no value.
  [[nodiscard]] const Operand* find(std::string_view name) const;
  /// Of those that have values, sorted.
  [[nodiscard]] std::vector<std::string_view> names() const;
  void set(std::string_view name, std::optional<Operand> value);

  void enter_macro() { scopes_.emplace_back(); }
  void leave_macro();

 private:
  using Table = std::unordered_map<std::string_view, std::optional<Operand>>;

  Table values_;
  std::vector<Table> scopes_;  ///< What each running macro has replaced.
};

}  // namespace netc
