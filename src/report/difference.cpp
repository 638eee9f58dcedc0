#include "report/difference.h"

#include <algorithm>
#include <unordered_map>

#include "base/wording.h"
#include "report/alignment.h"
#include "report/notation.h"

namespace netc {
namespace {

constexpr int kNone = -1;

/// A saved plan spells out the automatic names, which still move when a layer is inserted.
bool has_own_name(const Graph& graph, int node) {
  return graph.nodes[node].named && !("_" + graph.nodes[node].name).ends_with(formatted("_n{}", node));
}

/// One of the two graphs.
struct Version {
  explicit Version(const Graph& of) : graph(of), twin(of.nodes.size(), kNone), weights(of.nodes.size()) {
    for (const WeightDecl& weight : of.program.weights) weights[weight.node].push_back(&weight);
  }

  const Graph& graph;
  std::vector<int> twin;  ///< Each node's counterpart in the other graph.
  std::vector<std::vector<const WeightDecl*>> weights;
};

struct Range {
  int begin;
  int end;
};

void note_change(std::vector<FieldChange>& fields, std::string_view field, std::string before, std::string after) {
  if (before != after) fields.push_back({std::string(field), std::move(before), std::move(after)});
}

class Comparer {
 public:
  Comparer(const Graph& before, const Graph& after) : old_(before), new_(after) {}

  Difference run() {
    pair_by_name();
    pair_by_content({0, static_cast<int>(old_.twin.size())}, {0, static_cast<int>(new_.twin.size())}, true);

    Difference difference{old_.graph, new_.graph};
    note_change(difference.ports, "dtype", std::string(name_of(old_.graph.dtype)),
                std::string(name_of(new_.graph.dtype)));
    compare_ports("input", old_.graph.inputs, new_.graph.inputs, difference.ports);
    compare_ports("output", old_.graph.outputs, new_.graph.outputs, difference.ports);
    difference.nodes = node_changes();
    return difference;
  }

 private:
  [[nodiscard]] std::vector<NodeChange> node_changes() const {
    std::vector<NodeChange> changes;
    int next_old = 0;
    const auto list_removed = [&](int through) {  // Up to that node, and then those that follow it at once.
      for (; next_old < std::ssize(old_.twin) && (next_old <= through || old_.twin[next_old] == kNone); ++next_old) {
        if (old_.twin[next_old] == kNone) changes.push_back({&old_.graph.nodes[next_old]});
      }
    };
    list_removed(kNone);
    for (int node = 0; node < std::ssize(new_.twin); ++node) {
      const int twin = new_.twin[node];
      if (twin == kNone) {
        changes.push_back({nullptr, &new_.graph.nodes[node]});
      } else if (auto fields = compare_nodes(twin, node); !fields.empty()) {
        changes.push_back({&old_.graph.nodes[twin], &new_.graph.nodes[node], std::move(fields)});
      }
      list_removed(twin);
    }
    return changes;
  }

  void pair(int before, int after) {
    old_.twin[before] = after;
    new_.twin[after] = before;
  }

  void pair_by_name() {
    std::unordered_map<std::string_view, int> named;
    for (int node = 0; node < std::ssize(old_.twin); ++node) {
      if (has_own_name(old_.graph, node)) named.emplace(old_.graph.nodes[node].name, node);
    }
    for (int node = 0; node < std::ssize(new_.twin); ++node) {
      const auto found = named.find(new_.graph.nodes[node].name);
      if (found != named.end() && has_own_name(new_.graph, node)) pair(found->second, node);
    }
  }

  /// Equal numbers for nodes that may be paired. Named nodes stay in the sequence, as landmarks.
  std::vector<int> keys(const Graph& graph, Range range, bool with_arguments) {
    std::vector<int> numbers;
    for (int index = range.begin; index < range.end; ++index) {
      const Node& node = graph.nodes[index];
      std::string key = with_arguments ? call_text(node) : std::string(node.op->name);
      if (has_own_name(graph, index)) key = "=" + node.name;
      numbers.push_back(numbers_.emplace(std::move(key), numbers_.size()).first->second);
    }
    return numbers;
  }

  /// Equal calls first; then, in the gaps between those, calls of the same operator.
  void pair_by_content(Range before, Range after, bool with_arguments) {
    if (before.begin == before.end || after.begin == after.end) return;
    Range old_gap = before;
    Range new_gap = after;
    for (const auto& [left, right] :
         common_subsequence(keys(old_.graph, before, with_arguments), keys(new_.graph, after, with_arguments))) {
      const int old_node = before.begin + left;
      const int new_node = after.begin + right;
      pair(old_node, new_node);
      if (with_arguments) pair_by_content({old_gap.begin, old_node}, {new_gap.begin, new_node}, false);
      old_gap.begin = old_node + 1;
      new_gap.begin = new_node + 1;
    }
    if (with_arguments) pair_by_content(old_gap, new_gap, false);
  }

  /// Reading from a node that came or went is a part of that change, and not another.
  [[nodiscard]] bool is_rewired(TensorId before, TensorId after) const {
    const GraphTensor& from = old_.graph.tensors[before];
    const GraphTensor& to = new_.graph.tensors[after];
    if ((from.node >= 0 && old_.twin[from.node] == kNone) || (to.node >= 0 && new_.twin[to.node] == kNone)) {
      return false;
    }
    if (from.node >= 0) return old_.twin[from.node] != to.node || from.port != to.port;
    const bool has_one_input = old_.graph.inputs.size() == 1 && new_.graph.inputs.size() == 1;
    return to.node >= 0 || (!has_one_input && source_text(old_.graph, before) != source_text(new_.graph, after));
  }

  void compare_wiring(std::string field, TensorId before, TensorId after, std::vector<FieldChange>& fields) const {
    if (!is_rewired(before, after)) return;
    fields.push_back({std::move(field), source_text(old_.graph, before), source_text(new_.graph, after)});
  }

  void compare_ports(std::string_view side, const std::vector<Link>& before, const std::vector<Link>& after,
                     std::vector<FieldChange>& fields) const {
    const auto type_text = [](const Graph& graph, const Link& port) {
      const DType dtype = graph.tensors[port.tensor].dtype;
      return graph.shape_text(port.tensor) + (dtype == graph.dtype ? "" : formatted(":{}", name_of(dtype)));
    };
    for (const Link& port : before) {
      const std::string field = formatted("{} {}", side, port.name);
      const auto twin = std::ranges::find(after, port.name, &Link::name);
      note_change(fields, field, type_text(old_.graph, port), twin == after.end() ? "" : type_text(new_.graph, *twin));
      if (twin != after.end()) compare_wiring(field, port.tensor, twin->tensor, fields);
    }
    for (const Link& port : after) {
      if (std::ranges::count(before, port.name, &Link::name) > 0) continue;
      fields.push_back({formatted("{} {}", side, port.name), "", type_text(new_.graph, port)});
    }
  }

  void compare_ties(const WeightDecl& before, const WeightDecl& after, std::vector<FieldChange>& fields) const {
    const auto owner = [](const Version& version, const WeightDecl& weight) {
      return weight.alias_of < 0 ? nullptr : &version.graph.program.weights[weight.alias_of];
    };
    const auto tie_text = [](const Version& version, const WeightDecl* weight) {
      return weight == nullptr ? "" : formatted("{}.{}", version.graph.nodes[weight->node].name, weight->path);
    };
    const WeightDecl* from = owner(old_, before);
    const WeightDecl* to = owner(new_, after);
    const bool both_tied = from != nullptr && to != nullptr;
    if (both_tied ? old_.twin[from->node] != to->node || from->path != to->path : from != to) {
      fields.push_back({"tie of " + after.path, tie_text(old_, from), tie_text(new_, to)});
    }
  }

  [[nodiscard]] std::vector<FieldChange> compare_nodes(int old_node, int new_node) const {
    const Node& before = old_.graph.nodes[old_node];
    const Node& after = new_.graph.nodes[new_node];
    std::vector<FieldChange> fields;
    if (before.op != after.op) {
      note_change(fields, "operation", call_text(before), call_text(after));
    } else {
      for (size_t i = 0; i < after.values.size(); ++i) {
        note_change(fields, after.op->args[i].name, to_string(before.values[i]), to_string(after.values[i]));
      }
      const auto& weights = new_.weights[new_node];
      for (size_t i = 0; i < weights.size() && weights.size() == old_.weights[old_node].size(); ++i) {
        compare_ties(*old_.weights[old_node][i], *weights[i], fields);
      }
    }
    note_change(fields, "init", before.init_text, after.init_text);
    note_change(fields, "trainable", before.trainable_text, after.trainable_text);
    for (size_t i = 0; i < std::min(before.inputs.size(), after.inputs.size()); ++i) {
      compare_wiring(after.inputs[i].name, before.inputs[i].tensor, after.inputs[i].tensor, fields);
    }
    note_change(fields, "parameters", with_commas(before.costs.parameters), with_commas(after.costs.parameters));
    return fields;
  }

  Version old_;
  Version new_;
  std::unordered_map<std::string, int> numbers_;
};

}  // namespace

Difference compare_graphs(const Graph& before, const Graph& after) { return Comparer(before, after).run(); }

}  // namespace netc
