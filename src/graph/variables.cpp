#include "graph/variables.h"

#include <algorithm>
#include <utility>

namespace netc {

const Operand* Variables::find(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() || !found->second ? nullptr : &*found->second;
}

std::vector<std::string_view> Variables::names() const {
  std::vector<std::string_view> result;
  for (const auto& [name, value] : values_) {
    if (value) result.push_back(name);
  }
  std::ranges::sort(result);
  return result;
}

void Variables::set(std::string_view name, std::optional<Operand> value) {
  std::optional<Operand> old = std::exchange(values_[name], std::move(value));
  if (!scopes_.empty()) scopes_.back().try_emplace(name, std::move(old));
}

void Variables::leave_macro() {
  for (auto& [name, old] : scopes_.back()) values_[name] = std::move(old);
  scopes_.pop_back();
}

}  // namespace netc
