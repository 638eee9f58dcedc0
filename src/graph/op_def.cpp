#include "graph/op_def.h"

#include <algorithm>

namespace netc {

std::vector<std::string_view> OpDef::positional_names() const {
  std::vector<std::string_view> names;
  for (const Arg& arg : args) {
    if (arg.is_positional) names.push_back(arg.name);
  }
  return names;
}

const OpDef* find_op(Catalogue catalogue, std::string_view name) {
  const auto found = std::ranges::find(catalogue, name, &OpDef::name);
  return found == catalogue.end() ? nullptr : &*found;
}

}  // namespace netc
