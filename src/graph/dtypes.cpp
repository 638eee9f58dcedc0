#include "graph/dtypes.h"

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

/// An input of no stated dtype takes the one that its first consumer requires, or failing that, prefers.
void infer_input_dtypes(Draft& draft) {
  Graph& graph = draft.graph;
  std::vector<bool> settled(graph.inputs.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      GraphTensor& tensor = graph.tensors[node.inputs[port].tensor];
      if (tensor.node >= 0 || is_stand_in(tensor) || settled[tensor.port] || draft.contract.inputs[tensor.port].dtype) {
        continue;
      }
      const Signature::Port& wanted = draft.nodes[i].signature->input(port);
      if (!wanted.any_dtype) {
        tensor.dtype = wanted.dtype.value_or(graph.dtype);
        settled[tensor.port] = true;
      } else if (node.op->input_dtype != nullptr) {
        try {
          tensor.dtype = node.op->input_dtype(node.args(), graph.dtype);
        } catch (const Failure& failure) {
          draft.report(failure.diagnostics.front(), static_cast<int>(i));
        }
      }
    }
  }
}

void check_input_dtype(Draft& draft, int index, std::size_t port) {
  const Node& node = draft.graph.nodes[index];
  const TensorId id = node.inputs[port].tensor;
  const GraphTensor& tensor = draft.graph.tensors[id];
  const Signature::Port& declared = draft.nodes[index].signature->input(port);
  const DType wanted = declared.dtype.value_or(draft.graph.dtype);
  if (declared.any_dtype || tensor.dtype == wanted || is_stand_in(tensor)) return;
  Diagnostic error{Code::Dtype, formatted("`{}` needs {} to be {}, but it is {}", node.op->name,
                                          draft.port_text(index, id), name_of(wanted), name_of(tensor.dtype))};
  explain_dtype(draft, id, error);
  if (tensor.node < 0 && draft.contract.inputs[tensor.port].dtype) {
    error.help(formatted("if the data is {0}, declare the input with `:{0}`", name_of(wanted)));
  }
  error.help(declared.dtype ? formatted("convert it with `cast(\"{}\")`", name_of(wanted))
                            : "convert it with `cast()`");
  draft.report(error, index);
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
    for (std::size_t port = 0; port < node.inputs.size() && !draft.nodes[index].failed; ++port) {
      check_input_dtype(draft, index, port);
    }
    for (std::size_t port = 0; port < node.outputs.size(); ++port) {
      const Signature::Port& declared = draft.nodes[index].signature->output(port);
      graph.tensors[node.outputs[port].tensor].dtype = declared.any_dtype && node.op->output_dtype != nullptr
                                                           ? node.op->output_dtype(node.args(), graph.dtype)
                                                           : declared.dtype.value_or(graph.dtype);
    }
  }
  for (const Link& output : graph.outputs) check_output_dtype(draft, output);
}

}  // namespace netc
