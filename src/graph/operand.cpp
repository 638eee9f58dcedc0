#include "graph/operand.h"

#include <algorithm>

#include "base/wording.h"
#include "lang/literals.h"

namespace netc {

std::string describe(const Operand& operand) {
  if (operand.kind == Operand::Literal) return describe(*operand.literal);
  return operand.kind == Operand::Tuple ? "a tuple of " + count_of(std::ssize(operand.tensors), "tensor") : "a tensor";
}

std::optional<Given> take_keyword(std::vector<Given>& given, std::string_view keyword) {
  const auto found = std::ranges::find(given, keyword, [](const Given& each) { return each.written->key; });
  if (found == given.end()) return {};
  Given taken = std::move(*found);
  given.erase(found);
  return taken;
}

}  // namespace netc
