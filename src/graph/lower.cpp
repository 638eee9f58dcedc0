#include "graph/lower.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>
#include <tuple>

#include "base/wording.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr std::size_t kMaxInstructions = std::size_t{1} << 22;
constexpr std::size_t kFewInstructions = std::size_t{1} << 15;  // So far, a network is not worth counting ahead.

/// A program counts batches in multiples of B, so a concrete batch needs a B that divides every batch extent.
Index batch_unit(const Graph& graph) {
  Index unit = 0;
  for (const GraphTensor& tensor : graph.tensors) {
    if (!tensor.shape.empty()) unit = std::gcd(unit, tensor.shape[0]);
  }
  return std::max<Index>(unit, 1);
}

class Lowerer {
 public:
  explicit Lowerer(Draft& draft)
      : draft_(draft), graph_(draft.graph), builder_(graph_.program, graph_.dtype, draft.contract.for_any_size) {}

  void run() {
    if (!graph_.symbolic_batch) graph_.batch = batch_unit(graph_);
    for (const Link& input : graph_.inputs) {
      if (graph_.tensors[input.tensor].resolved()) value_of(input);
    }
    bool counted = false;
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      builder_.begin_node(graph_.nodes[index].name);
      try {
        if (is_ready(index)) lower_node(index);
      } catch (const Failure& failure) {
        draft_.report(failure.diagnostics.front(), index);
      }
      if (!counted && graph_.program.instructions.size() > kFewInstructions) {
        require_room_after(index);
        counted = true;
      }
    }
    if (draft_.diagnostics.empty()) {
      for (const Link& output : graph_.outputs) builder_.output(output.name, value_of(output));
    }
    record_costs();
  }

 private:
  [[nodiscard]] bool is_resolved(int index) const {
    const Node& node = graph_.nodes[index];
    const auto resolved = [&](const Link& port) { return graph_.tensors[port.tensor].resolved(); };
    return !draft_.nodes[index].failed && std::ranges::all_of(node.inputs, resolved) &&
           std::ranges::all_of(node.outputs, resolved);
  }

  [[nodiscard]] bool is_ready(int index) const {
    const auto has_source = [&](const Tie& tie) { return tie.source >= 0 && graph_.nodes[tie.source].lowered; };
    return is_resolved(index) && std::ranges::all_of(draft_.nodes[index].ties, has_source);
  }

  /// Refuses a network that is too large before it takes the time and memory. Equal nodes are counted only once.
  void require_room_after(int last_lowered) const {
    std::map<std::tuple<const OpDef*, std::vector<ArgValue>, std::vector<Shape>>, std::size_t> counts;
    std::size_t total = graph_.program.instructions.size();
    for (int index = last_lowered + 1; index < std::ssize(graph_.nodes) && total <= kMaxInstructions; ++index) {
      if (!is_resolved(index)) continue;
      const Node& node = graph_.nodes[index];
      std::vector<Shape> shapes;
      shapes.reserve(node.inputs.size());
      for (const Link& input : node.inputs) shapes.push_back(graph_.tensors[input.tensor].shape);
      const auto [entry, is_new] = counts.try_emplace({node.op, node.values, std::move(shapes)});
      if (is_new) entry->second = instructions_of(node);
      total += entry->second;
    }
    if (total <= kMaxInstructions) return;
    fail(Code::Resource, "the network takes more than {} primitive steps", with_commas(kMaxInstructions));
  }

  [[nodiscard]] std::size_t instructions_of(const Node& node) const {
    Program scratch;
    Builder builder(scratch, graph_.dtype);
    builder.begin_node(node.name);
    try {
      results_of(node, builder, [&](const Link& input) { return new_input(input, builder); });
    } catch (const Failure&) {
      return 0;  // It fails again in its turn, and is reported then.
    }
    return scratch.instructions.size() - node.inputs.size();
  }

  [[nodiscard]] Type type_of(const Link& port) const {
    const GraphTensor& tensor = graph_.tensors[port.tensor];
    Type type{tensor.shape, tensor.dtype, true};
    if (!graph_.symbolic_batch) type.shape[0] /= graph_.batch;
    return type;
  }

  Value new_input(const Link& port, Builder& builder) const {
    const Type type = type_of(port);
    return builder.input(port.name, type.shape, type.dtype);
  }

  /// A tensor that nothing has computed becomes an input: it is the network's, or else a failed node's result.
  Value value_of(const Link& port) {
    GraphTensor& tensor = graph_.tensors[port.tensor];
    if (tensor.value < 0) tensor.value = new_input(port, builder_).id;
    return {&builder_, tensor.value};
  }

  template <class ValueOf>
  std::vector<Value> results_of(const Node& node, Builder& builder, ValueOf value_of_input) const {
    Lowering lowering{node.args(), builder};
    for (const Link& input : node.inputs) lowering.inputs.push_back(value_of_input(input));
    for (const Link& output : node.outputs) lowering.outputs.push_back(type_of(output));
    return node.op->lower != nullptr ? std::vector{node.op->lower(lowering)} : node.op->lower_many(lowering);
  }

  void lower_node(int index) {
    Node& node = graph_.nodes[index];
    const std::vector<Value> results = results_of(node, builder_, [&](const Link& input) { return value_of(input); });
    for (std::size_t port = 0; port < node.outputs.size(); ++port) {
      if (results.at(port).shape() != type_of(node.outputs[port]).shape || !results[port].batched()) {
        throw std::logic_error(formatted("the lowering of `{}` disagrees with its shape rule", node.op->name));
      }
      graph_.tensors[node.outputs[port].tensor].value = results[port].id;
    }
    node.lowered = true;

    const NodeDraft& settings = draft_.nodes[index];
    for (const Tie& tie : settings.ties) apply(index, tie);
    for (const InitSetting& init : settings.init) apply(index, init);
    for (const Expr* entry : settings.trainable) parameter(index, *entry, Code::Trainability);
  }

  [[nodiscard]] int weight(int node, std::string_view path, Span span, Code code) const {
    const int found = builder_.find_weight(node, path);
    if (found >= 0) return found;
    std::vector<std::string_view> paths;
    for (const WeightDecl& each : std::ranges::equal_range(graph_.program.weights, node, {}, &WeightDecl::node)) {
      if (code == Code::Schema || !each.is_buffer) paths.emplace_back(each.path);
    }
    const Node& owner = graph_.nodes[node];
    fail_at(span, code,
            formatted("the `{}` named {} has no weight {}{}", owner.op->name, code_quote(owner.name), code_quote(path),
                      did_you_mean(path, paths)),
            paths.empty() ? "it has no weights at all" : "it has " + quoted_list(paths, "and"));
  }

  WeightDecl& parameter(int node, const Expr& entry, Code code) {
    std::vector<WeightDecl>& weights = graph_.program.weights;
    WeightDecl& found = weights[weight(node, entry.key, entry.key_span, code)];
    if (found.is_buffer) fail_at(entry.key_span, code, code_quote(entry.key) + " is a buffer, not a parameter");
    return found.alias_of < 0 ? found : weights[found.alias_of];
  }

  void apply(int node, const Tie& tie) {
    const Expr& entry = *tie.entry;
    const int source = weight(tie.source, tie.source_path(), entry.span, Code::Schema);
    const int target = weight(node, entry.key, entry.key_span, Code::Schema);
    const WeightDecl& theirs = graph_.program.weights[source];
    const WeightDecl& ours = graph_.program.weights[target];
    if (ours.shape != theirs.shape || ours.dtype != theirs.dtype) {
      const auto type_text = [](const WeightDecl& of) {
        return formatted("{} {}", name_of(of.dtype), to_string(of.shape));
      };
      Diagnostic error{.code = Code::Schema, .span = entry.span};
      error.message = formatted("`{}` is {}, so it cannot be tied to {}, which is {}", entry.key, type_text(ours),
                                code_quote(entry.text), type_text(theirs));
      throw Failure(error.note("that weight is this node's", graph_.nodes[tie.source].span));
    }
    builder_.tie(target, source);
  }

  void apply(int node, const InitSetting& init) {
    WeightDecl& target = parameter(node, *init.entry, Code::Initialization);
    if (init.initializer.needs_matrix() && target.shape.size() < 2) {
      fail_at(init.entry->span, Code::Initialization,
              formatted("this initialiser needs a matrix, but `{}` is {}", init.entry->key, to_string(target.shape)));
    }
    target.initializer = init.initializer;
    target.has_init = true;
  }

  void record_costs() {
    const std::vector<Costs> costs = costs_by_node(graph_.program);
    for (std::size_t node = 0; node < costs.size(); ++node) graph_.nodes[node].costs = costs[node];
    for (const WeightDecl& each : graph_.program.weights) {
      if (each.alias_of >= 0) continue;
      graph_.nodes[each.node].weight_bytes += static_cast<double>(element_count(each.shape)) * size_of(each.dtype);
    }
    graph_.costs = total_costs(graph_.program);
  }

  Draft& draft_;
  Graph& graph_;
  Builder builder_;
};

}  // namespace

void lower(Draft& draft) { Lowerer(draft).run(); }

}  // namespace netc
