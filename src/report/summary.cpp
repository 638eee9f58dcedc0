#include "report/summary.h"

#include <algorithm>
#include <numeric>

#include "report/escape.h"
#include "report/table.h"

namespace netc {
namespace {

std::string side_text(const Graph& graph, const std::vector<Link>& ports, std::string_view default_name) {
  if (ports.empty()) return "?";
  if (ports.size() == 1 && ports[0].name == default_name) return graph.shape_text(ports[0].tensor);
  std::vector<std::string> parts;
  parts.reserve(ports.size());
  for (const Link& port : ports) parts.push_back(line_text(port.name) + "=" + graph.shape_text(port.tensor));
  return join(parts, ", ");
}

std::string heading(const Graph& graph) {
  std::vector<std::string> other_types;
  for (const Link& input : graph.inputs) {
    const DType dtype = graph.tensors[input.tensor].dtype;
    const bool is_default = graph.inputs.size() == 1 && input.name == "x";
    if (dtype != graph.dtype) other_types.push_back((is_default ? "" : input.name + "=").append(name_of(dtype)));
  }
  return formatted("{}  dtype={}{}{}", signature(graph), name_of(graph.dtype),
                   other_types.empty() ? "" : "  input_dtype=", line_text(join(other_types, ", ")));
}

std::string links_text(const Graph& graph, const std::vector<Link>& links, bool with_sources) {
  std::string text;
  for (const Link& link : links) {
    text += formatted("{}{}={}{}", text.empty() ? "" : ", ", link.name,
                      with_sources ? source_of(graph, link.tensor) + ":" : "", graph.shape_text(link.tensor));
  }
  return text;
}

Table node_table(const Graph& graph, bool with_costs) {
  const bool is_chain = graph.is_chain();
  Table table{{{"name", "operation", "input shapes", "output shapes"}}};
  for (const Node& node : graph.nodes) {
    table.rows.push_back({node.name, std::string(node.op->name), links_text(graph, node.inputs, !is_chain),
                          links_text(graph, node.outputs, false)});
  }
  for (size_t row = 0; is_chain && row < table.rows.size(); ++row) {
    table.rows[row].insert(table.rows[row].begin(), row == 0 ? "index" : std::to_string(row - 1));
  }
  if (!with_costs) return table;

  table.first_number_column = table.rows[0].size();
  table.rows[0].insert(table.rows[0].end(), {"parameters", "MACs", "weights", "results"});
  const std::vector<double> weights = weight_bytes(graph);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const auto results = output_bytes(graph, node);
    auto& row = table.rows[i + 1];
    if (node.lowered) {
      row.insert(row.end(), {with_commas(node.costs.parameters), with_commas(node.costs.macs), byte_count(weights[i])});
    } else {
      row.insert(row.end(), 3, "?");
    }
    row.push_back(results ? byte_count(*results) : "?");
  }
  return table;
}

std::vector<std::string> totals(const Graph& graph, bool with_costs) {
  const bool is_whole = std::ranges::all_of(graph.nodes, &Node::lowered);
  const std::string_view rest = is_whole ? "" : " + ?";
  const Costs costs = known_costs(graph);
  std::vector lines{formatted("Parameters: {}{}", with_commas(costs.parameters), rest)};
  if (!with_costs) return lines;

  const std::vector<double> weights = weight_bytes(graph);
  double results = 0;
  for (const Node& node : graph.nodes) results += output_bytes(graph, node).value_or(0);
  lines.push_back(formatted("MACs: {}{} per example", with_commas(costs.macs), rest));
  lines.push_back(formatted("Memory: {}{} of weights, {}{} of results per example",
                            byte_count(std::reduce(weights.begin(), weights.end())), rest, byte_count(results), rest));
  return lines;
}

}  // namespace

Costs known_costs(const Graph& graph) {
  Costs total;
  for (const Node& node : graph.nodes) {
    total = {checked_add(total.parameters, node.costs.parameters), checked_add(total.macs, node.costs.macs)};
  }
  return total;
}

std::vector<double> weight_bytes(const Graph& graph) {
  std::vector<double> bytes(graph.nodes.size());
  for (const WeightDecl& weight : graph.program.weights) {
    if (weight.alias_of < 0) {
      bytes[weight.node] += static_cast<double>(element_count(weight.shape)) * size_of(weight.dtype);
    }
  }
  return bytes;
}

std::optional<double> output_bytes(const Graph& graph, const Node& node) {
  double total = 0;
  for (const Link& output : node.outputs) {
    const GraphTensor& tensor = graph.tensors[output.tensor];
    if (!tensor.resolved()) return std::nullopt;
    double bytes = static_cast<double>(size_of(tensor.dtype)) / static_cast<double>(std::max<Index>(graph.batch, 1));
    for (const Index extent : tensor.shape) bytes *= static_cast<double>(extent);
    total += bytes;
  }
  return total;
}

std::string call_text(const Node& node) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < node.values.size(); ++i) {
    const Arg& arg = node.op->args[i];
    ArgValue value = node.values[i];
    const bool is_implied = (arg.presence == Arg::Inferable && !arg.is_positional) || arg.name == "input_count";
    if (is_implied || (arg.presence == Arg::Defaulted && value == arg.default_value())) continue;
    const auto* pair = arg.kind == Arg::Pair ? std::get_if<std::vector<Index>>(&value) : nullptr;
    if (pair != nullptr && pair->front() == pair->back()) value = Index{pair->front()};
    const bool needs_no_name = arg.is_positional && parts.size() == i && arg.presence != Arg::Defaulted;
    parts.push_back(needs_no_name ? to_string(value) : formatted("{}={}", arg.name, to_string(value)));
  }
  return formatted("{}({})", node.op->name, join(parts, ", "));
}

std::string source_of(const Graph& graph, TensorId id) {
  const GraphTensor& tensor = graph.tensors[id];
  if (tensor.node < 0) return "input:" + line_text(graph.inputs[tensor.port].name);
  const Node& node = graph.nodes[tensor.node];
  return formatted("node:{}/{}", node.name, node.outputs[tensor.port].name);
}

std::string signature(const Graph& graph) {
  return side_text(graph, graph.inputs, "x") + " -> " + side_text(graph, graph.outputs, "output");
}

std::string summary_text(const Graph& graph, bool with_costs) {
  return formatted("Network: {}\n{}\n{}\n", heading(graph), node_table(graph, with_costs).text(),
                   join(totals(graph, with_costs), "\n"));
}

std::string summary_markdown(const Graph& graph, bool with_costs) {
  return formatted("**Network:** {}\n\n{}\n- {}\n", markdown_text(heading(graph)),
                   node_table(graph, with_costs).markdown(), join(totals(graph, with_costs), "\n- "));
}

}  // namespace netc
