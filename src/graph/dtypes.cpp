#include "graph/dtypes.h"

#include <algorithm>
#include <numeric>

namespace netc {
namespace {

/// Says what gave a tensor its dtype.
void explain_dtype(const Draft& draft, TensorId id, Diagnostic& error) {
  const GraphTensor& tensor = draft.graph.tensors[id];
  const std::string_view dtype = name_of(tensor.dtype);
  if (tensor.node >= 0) {
    const Node& maker = draft.graph.nodes[tensor.node];
    error.note(formatted("this `{}` gives {}", maker.op->name, dtype), maker.span);
  } else if (const PortDecl& port = draft.contract.inputs[tensor.port]; port.dtype) {
    error.note(formatted("{} comes from {}", dtype, origin_text(port)), port.span);
  } else {
    error.note(formatted("an earlier call takes the same input as {}", dtype));
  }
}

/// Whether the node's results have the dtype of its inputs, whatever that is.
bool only_moves_values(const Draft& draft, std::size_t node) {
  return draft.nodes[node].signature->output(0).any_dtype && draft.graph.nodes[node].op->output_dtype == nullptr;
}

/// The dtype of a result that does not depend on the node's inputs.
DType own_dtype(const Draft& draft, std::size_t index, std::size_t port) {
  const Node& node = draft.graph.nodes[index];
  const Signature::Port& declared = draft.nodes[index].signature->output(port);
  return declared.any_dtype ? node.op->output_dtype(node.args(), draft.graph.dtype)
                            : declared.dtype.value_or(draft.graph.dtype);
}

/// For each tensor, one that stands for all that must share its dtype, because moves connect them.
std::vector<TensorId> dtype_groups(const Draft& draft) {
  std::vector<TensorId> leaders(draft.graph.tensors.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](TensorId tensor) {
    while (leaders[tensor] != tensor) {
      leaders[tensor] = leaders[leaders[tensor]];
      tensor = leaders[tensor];
    }
    return tensor;
  };
  for (std::size_t index = 0; index < draft.nodes.size(); ++index) {
    if (!only_moves_values(draft, index)) continue;
    const Node& node = draft.graph.nodes[index];
    const TensorId leader = leader_of(node.inputs[0].tensor);
    for (const Link& input : node.inputs) leaders[leader_of(input.tensor)] = leader;
    for (const Link& output : node.outputs) leaders[output.tensor] = leader;
  }
  for (TensorId tensor = 0; tensor < std::ssize(leaders); ++tensor) leaders[tensor] = leader_of(tensor);
  return leaders;
}

/// An input of no stated dtype takes that of whatever it is joined to. Else it takes the one that its first consumer
/// requires, past any moves, or failing that, prefers.
void infer_input_dtypes(Draft& draft) {
  Graph& graph = draft.graph;
  const std::vector<TensorId> group = dtype_groups(draft);
  std::vector<std::optional<DType>> required(group.size());
  std::vector<std::optional<DType>> preferred(group.size());
  const auto require = [&](TensorId tensor, std::optional<DType> dtype) {
    if (!required[group[tensor]]) required[group[tensor]] = dtype;
  };
  for (std::size_t port = 0; port < graph.inputs.size(); ++port) {
    require(graph.inputs[port].tensor, draft.contract.inputs[port].dtype);
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (only_moves_values(draft, index)) continue;
    const std::vector<Link>& outputs = graph.nodes[index].outputs;
    for (std::size_t port = 0; port < outputs.size(); ++port) {
      require(outputs[port].tensor, own_dtype(draft, index, port));
    }
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const TensorId tensor = node.inputs[port].tensor;
      if (required[group[tensor]] || is_stand_in(graph.tensors[group[tensor]])) continue;
      const Signature::Port& wanted = draft.nodes[index].signature->input(port);
      if (!wanted.any_dtype) {
        require(tensor, wanted.dtype.value_or(graph.dtype));
      } else if (node.op->input_dtype != nullptr) {
        try {
          preferred[group[tensor]] = node.op->input_dtype(node.args(), graph.dtype);
        } catch (const Failure& failure) {
          draft.report(failure.diagnostics.front(), static_cast<int>(index));
        }
      }
    }
  }
  for (std::size_t port = 0; port < graph.inputs.size(); ++port) {
    if (draft.contract.inputs[port].dtype) continue;
    const TensorId tensor = graph.inputs[port].tensor;
    graph.tensors[tensor].dtype = required[group[tensor]].value_or(preferred[group[tensor]].value_or(graph.dtype));
  }
}

/// A cast, with what it would do to the values.
std::string advice_on_cast(DType from, DType to, DType network) {
  const std::string call = to == network ? "`cast()`" : formatted("`cast(\"{}\")`", name_of(to));
  const bool is_integer = from == DType::Int64 || from == DType::Int32;
  if (is_integer && (to == DType::BFloat16 || to == DType::Float16)) {
    return formatted("{} would round whole numbers past {} to {}: if there may be any, run in float32", call,
                     to == DType::BFloat16 ? 256 : 2048, name_of(to));
  }
  const bool truncates = is_float(from) && (to == DType::Int64 || to == DType::Int32);
  if (truncates && size_of(from) == 2) {
    return formatted("{} has already rounded large whole numbers, so keep them as {} from the input on", name_of(from),
                     name_of(to));
  }
  return formatted("convert it with {}{}", call, truncates ? ", which drops any fraction" : "");
}

/// Where a move's inputs differ, the network's own dtype is the one that loses no fraction.
DType moved_dtype(const Graph& graph, const Node& node) {
  const auto is_usual = [&](const Link& input) {
    return graph.tensors[input.tensor].dtype == graph.dtype && !is_stand_in(graph.tensors[input.tensor]);
  };
  const auto is_real = [&](const Link& input) { return !is_stand_in(graph.tensors[input.tensor]); };
  const auto first = std::ranges::find_if(node.inputs, is_real);
  if (first == node.inputs.end() || std::ranges::any_of(node.inputs, is_usual)) return graph.dtype;
  return graph.tensors[first->tensor].dtype;
}

void check_input_dtype(Draft& draft, int index, std::size_t port, DType wanted) {
  const Node& node = draft.graph.nodes[index];
  const TensorId id = node.inputs[port].tensor;
  const GraphTensor& tensor = draft.graph.tensors[id];
  if (tensor.dtype == wanted || is_stand_in(tensor)) return;
  Diagnostic error{Code::Dtype, formatted("`{}` needs {} to be {}, but it is {}", node.op->name,
                                          draft.port_text(index, id), name_of(wanted), name_of(tensor.dtype))};
  explain_dtype(draft, id, error);
  if (tensor.node < 0 && draft.contract.inputs[tensor.port].dtype) {
    error.help(formatted("if the data is {0}, declare the input with `:{0}`", name_of(wanted)));
  }
  draft.report(error.help(advice_on_cast(tensor.dtype, wanted, draft.graph.dtype)), index);
}

void check_output_dtype(Draft& draft, const Link& output) {
  const PortDecl& port = draft.declared_output(output);
  const GraphTensor& tensor = draft.graph.tensors[output.tensor];
  if (!port.dtype || tensor.dtype == *port.dtype || is_stand_in(tensor)) return;
  Diagnostic& error =
      draft.diagnostics.error(Code::Dtype, port.span, "the output `{}` is {}, but {} declares {}", output.name,
                              name_of(tensor.dtype), origin_text(port), name_of(*port.dtype));
  explain_dtype(draft, output.tensor, error);
}

}  // namespace

void assign_dtypes(Draft& draft) {
  infer_input_dtypes(draft);
  Graph& graph = draft.graph;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    const std::optional<DType> moved =
        only_moves_values(draft, index) ? std::optional(moved_dtype(graph, node)) : std::nullopt;
    for (std::size_t port = 0; port < node.inputs.size() && !draft.nodes[index].failed; ++port) {
      const Signature::Port& declared = draft.nodes[index].signature->input(port);
      const std::optional<DType> wanted = declared.any_dtype ? moved : declared.dtype.value_or(graph.dtype);
      if (wanted) check_input_dtype(draft, index, port, *wanted);
    }
    for (std::size_t port = 0; port < node.outputs.size(); ++port) {
      graph.tensors[node.outputs[port].tensor].dtype = moved ? *moved : own_dtype(draft, index, port);
    }
  }
  for (const Link& output : graph.outputs) check_output_dtype(draft, output);
}

}  // namespace netc
