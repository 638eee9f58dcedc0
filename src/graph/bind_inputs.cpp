#include "graph/bind_inputs.h"

#include <algorithm>
#include <unordered_map>

#include "base/wording.h"

namespace netc {
namespace {

bool is_leading_tensor(const Given& given) { return !given.written->has_key() && given.value.kind == Operand::Tensor; }

/// Fills the ports that are still -1 from keywords.
void bind_keyword_inputs(std::vector<Given>& given, Node& node) {
  if (given.empty()) return;
  std::unordered_map<std::string_view, TensorId*> ports;
  for (Link& port : node.inputs) ports.emplace(port.name, &port.tensor);
  for (const Given& each : given) {
    const Expr& written = *each.written;
    const auto port = ports.find(written.key);
    if (port == ports.end()) continue;
    if (*port->second >= 0) {
      fail_at(written.key_span, Code::Binding, formatted("the input `{}` is already given by position", written.key));
    }
    if (each.value.kind != Operand::Tensor) {
      fail_at(written.span, Code::Capture,
              formatted("the input `{}` must be one tensor, not {}", written.key, describe(each.value)));
    }
    *port->second = each.value.tensors[0];
  }
  std::erase_if(given, [&](const Given& each) { return ports.contains(each.written->key); });
}

/// x0, x1, ...: as many as the call gives.
void name_variadic_inputs(std::vector<Given>& given, std::string_view prefix, Node& node) {
  const auto is_member = [&](const Given& each) {
    const std::string_view key = each.written->key;
    return key.size() > prefix.size() && key.starts_with(prefix) &&
           key.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
  };
  const Index count =
      std::ranges::find_if_not(given, is_leading_tensor) - given.begin() + std::ranges::count_if(given, is_member);
  if (count < 2) {
    fail_at(node.span, Code::Binding, formatted("`{}` needs two tensors or more", node.op->name),
            formatted("name each of them, with no list around them: `{}(a, b)`", node.op->name));
  }
  const std::optional<Given> stated = take_keyword(given, kInputCount);
  if (stated && (!stated->value.holds(Expr::Integer) || stated->value.literal->integer != count)) {
    fail_at(stated->written->span, Code::Binding, formatted("`input_count` must be {}, the number of tensors", count));
  }
  for (Index i = 0; i < count; ++i) node.inputs.push_back({formatted("{}{}", prefix, i), -1});
}

}  // namespace

bool bind_inputs(std::vector<Given>& given, std::optional<TensorId> current, const Signature& signature, Node& node) {
  const std::vector<Signature::Port>& ports = signature.inputs;
  if (ports[0].variadic) {
    name_variadic_inputs(given, ports[0].name, node);
  } else {
    for (const Signature::Port& port : ports) node.inputs.push_back({std::string(port.name), -1});
  }
  std::size_t taken = 0;
  for (; taken < std::min(given.size(), node.inputs.size()) && is_leading_tensor(given[taken]); ++taken) {
    node.inputs[taken].tensor = given[taken].value.tensors[0];
  }
  given.erase(given.begin(), given.begin() + static_cast<Index>(taken));
  bind_keyword_inputs(given, node);

  const auto missing = std::ranges::find(node.inputs, -1, &Link::tensor);
  if (missing == node.inputs.end()) return false;
  const std::string_view op = node.op->name;
  if (node.inputs.size() > 1) {
    const std::string names = quoted_list(words_in(node.inputs, &Link::name), "and");
    const bool given_number = !given.empty() && !given[0].written->has_key() && given[0].value.literal != nullptr &&
                              given[0].value.literal->is_number();
    fail_at(
        node.span, Code::Binding, formatted("`{}` lacks its input `{}`", op, missing->name),
        given_number
            ? names + " are tensors, not numbers: `scale` multiplies by a number, and `constant` makes a tensor of one"
            : "it takes " + names + "; only an operator with one input uses the current tensor");
  }
  if (!current) {
    fail_at(node.span, Code::Current, formatted("`{}` has no input: the call before it gave a tuple of results", op),
            formatted("unpack them, as in `a, b = ...`, and pass one: `{}(a)`", op));
  }
  missing->tensor = *current;
  return true;
}

}  // namespace netc
