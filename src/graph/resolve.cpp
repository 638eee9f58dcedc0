#include "graph/resolve.h"

#include <algorithm>
#include <set>

#include "graph/draft.h"
#include "graph/saved_plan.h"
#include "lang/checker.h"
#include "lang/lexer.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr std::size_t kMaxPorts = 32;

void check_name(Draft& draft, const PortDecl& port, const std::string& name) {
  if (!is_plain_name(name) || is_keyword(name)) {
    draft.diagnostics.error(Code::Schema, port.span, "a port cannot be named {}", code_quote(name))
        .help("use lower-case letters, digits and `_`, start with a letter, and avoid Python's keywords");
  } else if (name == "range" || is_one_of(name, kInitializerNames) || find_op(draft.catalogue, name) != nullptr) {
    draft.diagnostics.error(Code::Name, port.span, "a port cannot be named `{}`, which scripts call", name);
  }
}

void check_shape(Draft& draft, const PortDecl& port) {
  if (port.shape.empty()) return;
  const std::string origin = Draft::origin_text(port);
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

void check_ports(Draft& draft, const std::vector<PortDecl>& ports, const std::string& default_name) {
  if (ports.size() > kMaxPorts) {
    draft.diagnostics.error(Code::Schema, {}, "a network has at most {0} inputs and {0} outputs", kMaxPorts);
  }
  std::set<std::string> names;
  for (const PortDecl& port : ports) {
    const std::string& name = port.name.empty() ? default_name : port.name;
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
          .error(Code::Constraint, port.span, "{} and {} have different batches", Draft::origin_text(*first),
                 Draft::origin_text(port))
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
                 Draft::origin_text(port), name_of(dtype), name_of(graph.dtype))
          .help("`--dtype` sets the network's precision");
    }
    const int index = static_cast<int>(graph.inputs.size());
    graph.inputs.push_back({port.name.empty() ? "x" : port.name, index});
    graph.tensors.push_back({.dtype = dtype, .port = index});
  }
}

/// Returns whether they are sound.
bool declare_ports(Draft& draft) {
  Contract& contract = draft.contract;
  if (contract.inputs.empty()) contract.inputs.emplace_back();
  if (contract.outputs.empty()) contract.outputs.emplace_back();
  check_ports(draft, contract.inputs, "x");
  check_ports(draft, contract.outputs, "output");
  check_batches(draft);
  declare_inputs(draft);
  return draft.diagnostics.empty();
}

}  // namespace

Script read_script(std::string file, std::string_view bytes, Catalogue catalogue) {
  const auto operators = words_in(catalogue, &OpDef::name);
  if (!looks_like_plan(bytes)) return parse_script(std::move(file), bytes, operators);
  try {
    Script script = parse_script(file, script_of_plan(bytes, catalogue), operators);
    script.from_plan = true;
    return script;
  } catch (Failure& failure) {
    failure.diagnostics.front().file = file;
    return {.file = std::move(file), .diagnostics = failure.diagnostics};
  }
}

Graph resolve(const Script& script, const Contract& contract, Catalogue catalogue) {
  Draft draft{contract, catalogue, {.dtype = contract.dtype}};
  const bool sound_ports = declare_ports(draft);
  for (const Diagnostic& diagnostic : script.diagnostics) draft.diagnostics.add(diagnostic);
  Graph& graph = draft.graph;
  try {
    if (sound_ports && script.tree) {
      expand(draft, *script.tree);
      check_wiring(draft);
      assign_dtypes(draft);
      infer_shapes(draft);
      if (!draft.has_holes) lower(draft);
    }
  } catch (const Failure& fatal) {  // A limit, or an unreadable weights file.
    for (const Diagnostic& diagnostic : fatal.diagnostics) draft.diagnostics.add(diagnostic);
    draft.has_holes = true;
  }
  if (draft.has_holes) {
    // Such a graph has served to find more mistakes, but is not the script's network.
    graph.nodes.clear();
    graph.outputs.clear();
    graph.tensors.resize(graph.inputs.size());
    graph.program = {};
  }
  graph.diagnostics = draft.diagnostics.finish(script.file);
  for (Diagnostic& diagnostic : graph.diagnostics) {
    if (script.from_plan && diagnostic.span.line > 0) diagnostic.note("lines are those of the saved plan as a script");
  }
  return std::move(graph);
}

}  // namespace netc
