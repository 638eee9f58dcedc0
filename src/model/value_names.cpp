#include "model/value_names.h"

#include "io/origin.h"
#include "lang/spelling.h"

namespace netc {

std::vector<Port> results_of(const Graph& graph, const Node& node) {
  std::vector<Port> ports;
  ports.reserve(node.outputs.size());
  for (const Link& link : node.outputs) {
    ports.push_back(
        {node.outputs.size() == 1 ? node.name : node.name + "." + link.name, graph.tensors[link.tensor].value});
  }
  return ports;
}

ValueNames::ValueNames(const Graph& graph) {
  for (const Node& node : graph.nodes) add(results_of(graph, node));
  add(graph.program.outputs);
  add(graph.program.inputs);
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    if (graph.nodes[index].outputs.size() != 1) continue;
    const Port port = results_of(graph, graph.nodes[index])[0];
    ports_.emplace("nodes.n_" + port.name, port);  // In HNDL's module.
    ports_.emplace(std::to_string(index), port);   // In an nn.Sequential.
  }
}

void ValueNames::add(const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    if (ports_.emplace(port.name, port).second) own_names_.push_back(port.name);
  }
}

const Port& ValueNames::at(const std::string& name, const std::string& path) const {
  if (const auto found = ports_.find(name); found != ports_.end()) return found->second;
  const std::vector<std::string_view> names(own_names_.begin(), own_names_.end());
  const std::string message =
      formatted("the network has no output or node named `{}`{}", printable(name), did_you_mean(name, names));
  if (path.empty()) fail(Code::Data, "{}", message);
  Origin{path}.fail("{}", message);
}

}  // namespace netc
