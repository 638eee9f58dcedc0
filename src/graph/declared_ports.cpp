#include "graph/declared_ports.h"

#include <algorithm>
#include <set>

#include "base/wording.h"
#include "lang/checker.h"
#include "lang/lexer.h"

namespace netc {
namespace {

constexpr std::size_t kMaxPorts = 32;

void check_name(Draft& draft, const PortDecl& port, std::string_view name) {
  if (!is_plain_name(name) || is_keyword(name)) {
    draft.diagnostics.error(Code::Schema, port.span, "a port cannot be named {}", code_quote(name))
        .help("use lower-case letters, digits and `_`, start with a letter, and avoid Python's keywords");
  } else if (name == "range" || is_one_of(name, kInitializerNames) || find_op(draft.catalogue, name) != nullptr) {
    draft.diagnostics.error(Code::Name, port.span, "a port cannot be named `{}`, which scripts call", name);
  }
}

void check_shape(Draft& draft, const PortDecl& port) {
  if (port.shape.empty()) return;
  const std::string origin = origin_text(port);
  const auto features = std::span(port.shape).subspan(1);
  if (std::ssize(port.shape) < kMinRank || std::ssize(port.shape) > kMaxRank) {
    draft.diagnostics
        .error(Code::Schema, port.span, "{} has rank {}, but a tensor has rank 2 to 5", origin, port.shape.size())
        .help("the first axis is the batch, as in `B,32`");
  } else if (port.shape[0] < kSymbolicBatch || *std::ranges::min_element(features) < 0) {
    draft.diagnostics.error(Code::Schema, port.span, "{} has an extent that is not a positive number", origin);
  } else if (*std::ranges::max_element(features) > kMaxExtent) {
    draft.diagnostics.error(Code::Resource, port.span, "{} has an extent of 2^31 or more", origin);
  }
}

void check_ports(Draft& draft, const std::vector<PortDecl>& ports, std::string_view default_name) {
  if (ports.size() > kMaxPorts) {
    draft.diagnostics.error(Code::Schema, {}, "a network has at most {0} inputs and {0} outputs", kMaxPorts);
  }
  std::set<std::string_view> names;
  for (const PortDecl& port : ports) {
    const std::string_view name = port.name.empty() ? default_name : port.name;
    check_name(draft, port, name);
    check_shape(draft, port);
    if (!names.insert(name).second) {
      draft.diagnostics.error(Code::Schema, port.span, "the port {} is declared twice", code_quote(name));
    }
  }
}

void check_batches(Draft& draft) {
  const PortDecl* first = nullptr;
  for (const auto* ports : {&draft.contract.inputs, &draft.contract.outputs}) {
    for (const PortDecl& port : *ports) {
      if (port.shape.empty() || port.shape[0] == kUnknown) continue;
      if (first == nullptr) first = &port;
      if (port.shape[0] == first->shape[0]) continue;
      draft.diagnostics
          .error(Code::Constraint, port.span, "{} and {} have different batches", origin_text(*first),
                 origin_text(port))
          .help("start every shape with `B`, or every one with the same number");
    }
  }
  draft.graph.symbolic_batch = first == nullptr || first->shape[0] == kSymbolicBatch;
}

void declare_inputs(Draft& draft) {
  Graph& graph = draft.graph;
  for (const PortDecl& port : draft.contract.inputs) {
    const DType dtype = port.dtype.value_or(graph.dtype);
    if (dtype != graph.dtype && dtype != DType::Int64 && dtype != DType::Int32 && dtype != DType::Bool) {
      draft.diagnostics
          .error(Code::Schema, port.span, "{} is {}, but an input is int64, int32, bool or the network's {}",
                 origin_text(port), name_of(dtype), name_of(graph.dtype))
          .help("`--dtype` sets the network's precision");
    }
    const int index = static_cast<int>(graph.inputs.size());
    graph.inputs.push_back({std::string(port.name.empty() ? kDefaultInput : port.name), index});
    graph.tensors.push_back({.dtype = dtype, .port = index});
  }
}

}  // namespace

void declare_ports(Draft& draft) {
  Contract& contract = draft.contract;
  if (contract.inputs.empty()) contract.inputs.emplace_back();
  if (contract.outputs.empty()) contract.outputs.emplace_back();
  check_ports(draft, contract.inputs, kDefaultInput);
  check_ports(draft, contract.outputs, kDefaultOutput);
  check_batches(draft);
  declare_inputs(draft);
}

}  // namespace netc
