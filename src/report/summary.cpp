#include "report/summary.h"

#include <algorithm>
#include <iterator>

#include "base/wording.h"
#include "report/escape.h"
#include "report/notation.h"
#include "report/table.h"

namespace netc {
namespace {

std::string heading(const Graph& graph) {
  std::vector<std::string> other_types;
  for (const Link& input : graph.inputs) {
    const DType dtype = graph.tensors[input.tensor].dtype;
    const bool is_default = graph.inputs.size() == 1 && input.name == kDefaultInput;
    if (dtype != graph.dtype) other_types.push_back((is_default ? "" : input.name + "=").append(name_of(dtype)));
  }
  return formatted("{}  dtype={}{}{}", ports_text(graph), name_of(graph.dtype),
                   other_types.empty() ? "" : "  input_dtype=", join(other_types, ", "));
}

std::string links_text(const Graph& graph, const std::vector<Link>& links, bool with_sources) {
  return join(links, ", ", [&](const Link& link) {
    return link.name + "=" + (with_sources ? source_text(graph, link.tensor) + ":" : "") +
           graph.shape_text(link.tensor);
  });
}

std::vector<std::string> cost_cells(const Graph& graph, const Node& node) {
  const std::optional<double> bytes = graph.output_bytes(node);
  const std::string results = bytes ? byte_count(*bytes) : "?";
  if (!node.lowered) return {"?", "?", "?", results};
  return {with_commas(node.costs.parameters), with_commas(node.costs.macs), byte_count(node.weight_bytes), results};
}

/// A chain's rows are numbered. Any other graph's say where each input comes from.
Table node_table(const Graph& graph, bool with_costs) {
  const bool is_chain = graph.is_chain();
  std::vector<std::string> headings{"name", "operation", "input shapes", "output shapes"};
  if (is_chain) headings.insert(headings.begin(), "index");
  Table table{.first_number_column = headings.size()};
  if (with_costs) headings.insert(headings.end(), {"parameters", "MACs", "weights", "results"});
  table.rows.push_back(headings);

  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    std::vector<std::string> row{node.name, std::string(node.op->name), links_text(graph, node.inputs, !is_chain),
                                 links_text(graph, node.outputs, false)};
    if (is_chain) row.insert(row.begin(), std::to_string(index));
    if (with_costs) std::ranges::move(cost_cells(graph, node), std::back_inserter(row));
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::vector<std::string> totals(const Graph& graph, bool with_costs) {
  const std::string_view rest = graph.fully_counted() ? "" : " + ?";
  std::vector lines{formatted("Parameters: {}{}", with_commas(graph.costs.parameters), rest)};
  if (!with_costs) return lines;

  double weights = 0;
  double results = 0;
  for (const Node& node : graph.nodes) {
    weights += node.weight_bytes;
    results += graph.output_bytes(node).value_or(0);
  }
  lines.push_back(formatted("MACs: {}{} per example", with_commas(graph.costs.macs), rest));
  lines.push_back(formatted("Memory: {}{} of weights, {}{} of results per example", byte_count(weights), rest,
                            byte_count(results), rest));
  return lines;
}

}  // namespace

std::string summary_text(const Graph& graph, bool with_costs) {
  return formatted("Network: {}\n{}\n{}\n", heading(graph), node_table(graph, with_costs).text(),
                   join(totals(graph, with_costs), "\n"));
}

std::string summary_markdown(const Graph& graph, bool with_costs) {
  return formatted("**Network:** {}\n\n{}\n- {}\n", markdown_text(heading(graph)),
                   node_table(graph, with_costs).markdown(), join(totals(graph, with_costs), "\n- "));
}

}  // namespace netc
