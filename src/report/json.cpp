#include "report/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/notation.h"
#include "report/reference.h"

namespace netc {
namespace {

/// The caller knows that the key is new. Looking it up would make a large object quadratic.
void append(Json& object, std::string key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(std::move(key), std::move(value));
}

Json place(int number) { return number > 0 ? Json(number) : Json(); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json argument_json(const ArgValue& value) {
  return std::visit(
      []<class Value>(const Value& held) {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return Json();
        } else {
          return Json(held);
        }
      },
      value);
}

Json shape_json(const Graph& graph, TensorId id) {
  const Shape& shape = graph.tensors[id].shape;
  Json list;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == kUnknown) {
      list.push_back(nullptr);
    } else if (axis == 0 && graph.symbolic_batch) {
      list.push_back(graph.extent_text(shape[0], 0));
    } else {
      list.push_back(shape[axis]);
    }
  }
  return list;
}

Json links_json(const Graph& graph, const std::vector<Link>& links, bool with_sources) {
  Json object = Json::object();
  for (const Link& link : links) {
    Json entry = Json::object();
    append(entry, "shape", shape_json(graph, link.tensor));
    append(entry, "dtype", name_of(graph.tensors[link.tensor].dtype));
    if (with_sources) append(entry, "from", source_text(graph, link.tensor));
    append(object, link.name, std::move(entry));
  }
  return object;
}

Json node_json(const Graph& graph, const Node& node) {
  const auto if_lowered = [&](Index count) { return node.lowered ? Json(count) : Json(); };
  const auto whole = [](double bytes) { return static_cast<Index>(std::min(bytes, 9e18)); };
  Json args = Json::object();
  for (size_t i = 0; i < node.values.size(); ++i) {
    append(args, std::string(node.op->args[i].name), argument_json(node.values[i]));
  }
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(10);  // Growing would copy the values, since the keys are const.
  append(object, "name", node.name);
  append(object, "op", node.op->name);
  append(object, "line", place(node.span.line));
  append(object, "args", std::move(args));
  append(object, "inputs", links_json(graph, node.inputs, true));
  append(object, "outputs", links_json(graph, node.outputs, false));
  append(object, "parameters", if_lowered(node.costs.parameters));
  append(object, "macs", if_lowered(node.costs.macs));
  append(object, "weight_bytes", if_lowered(whole(node.weight_bytes)));
  append(object, "output_bytes", if_lowered(whole(graph.output_bytes(node).value_or(0))));
  return object;
}

Json changes_json(const std::vector<FieldChange>& changes) {
  Json list = Json::array();
  for (const auto& [field, before, after] : changes) {
    list.push_back({{"field", field}, {"old", text_or_null(before)}, {"new", text_or_null(after)}});
  }
  return list;
}

Json operator_json(const OpDef& op) {
  Json arguments = Json::array();
  for (const Arg& arg : op.args) {
    arguments.push_back({{"name", arg.name},
                         {"values", arg.values_text()},
                         {"default", argument_json(arg.default_value())},
                         {"required", arg.presence == Arg::Required},
                         {"positional", arg.is_positional},
                         {"help", arg.help}});
  }
  Json examples = Json::array();
  for (const Example& example : op.examples) {
    examples.push_back({{"note", example.note}, {"script", example_script(example)}});
  }
  return {{"name", op.name},   {"family", op.family},         {"summary", op.summary},  {"description", op.description},
          {"shape", op.shape}, {"shape_note", op.shape_note}, {"arguments", arguments}, {"examples", examples}};
}

}  // namespace

std::string json_text(const Json& document) {
  return document.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json diagnostics_json(std::span<const Diagnostic> diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& diagnostic : diagnostics) {
    Json notes = Json::array();
    for (const Note& note : diagnostic.notes) {
      notes.push_back(
          {{"message", note.message}, {"line", place(note.span.line)}, {"column", place(note.span.column)}});
    }
    list.push_back({{"code", name_of(diagnostic.code)},
                    {"message", diagnostic.message},
                    {"file", text_or_null(diagnostic.file)},
                    {"line", place(diagnostic.span.line)},
                    {"column", place(diagnostic.span.column)},
                    {"notes", std::move(notes)}});
  }
  return list;
}

std::string failure_json(std::span<const Diagnostic> diagnostics) {
  return json_text({{"diagnostics", diagnostics_json(diagnostics)}});
}

std::string summary_json(const Graph& graph, std::span<const std::string> weight_keys) {
  Json nodes = Json::array();
  for (const Node& node : graph.nodes) nodes.push_back(node_json(graph, node));
  Json weights = Json::object();
  for (size_t i = 0; i < weight_keys.size(); ++i) append(weights, weight_keys[i], graph.program.weights[i].shape);

  const bool is_whole = graph.fully_counted();
  return json_text({{"dtype", name_of(graph.dtype)},
                    {"inputs", links_json(graph, graph.inputs, false)},
                    {"outputs", links_json(graph, graph.outputs, true)},
                    {"nodes", std::move(nodes)},
                    {"weights", std::move(weights)},
                    {"parameters", is_whole ? Json(graph.costs.parameters) : Json()},
                    {"macs", is_whole ? Json(graph.costs.macs) : Json()},
                    {"diagnostics", diagnostics_json(graph.diagnostics)}});
}

std::string check_json(std::span<const CheckedScript> scripts) {
  Json entries = Json::array();
  std::vector<Diagnostic> diagnostics;
  for (const CheckedScript& script : scripts) {
    entries.push_back({{"file", script.path},
                       {"passed", script.passed()},
                       {"nodes", script.nodes},
                       {"parameters", script.costs ? Json(script.costs->parameters) : Json()},
                       {"macs", script.costs ? Json(script.costs->macs) : Json()},
                       {"weights", text_or_null(script.weights)},
                       {"lacks_weights", script.lacks_weights},
                       {"diagnostics", diagnostics_json(script.diagnostics)}});
    diagnostics.insert(diagnostics.end(), script.diagnostics.begin(), script.diagnostics.end());
  }
  const Index failed = count_failed(scripts);
  return json_text({{"passed", std::ssize(scripts) - failed},
                    {"failed", failed},
                    {"scripts", std::move(entries)},
                    {"diagnostics", diagnostics_json(diagnostics)}});
}

std::string difference_json(const Difference& difference) {
  Json added = Json::array();
  Json removed = Json::array();
  Json changed = Json::array();
  for (const auto& [before, after, fields] : difference.nodes) {
    if (before == nullptr) {
      added.push_back(node_json(difference.after, *after));
    } else if (after == nullptr) {
      removed.push_back(node_json(difference.before, *before));
    } else {
      changed.push_back({{"name", after->name},
                         {"old_name", before->name},
                         {"op", after->op->name},
                         {"fields", changes_json(fields)}});
    }
  }
  const Costs before = difference.before.costs;
  const Costs after = difference.after.costs;
  return json_text({{"same", difference.empty()},
                    {"parameters", {{"old", before.parameters}, {"new", after.parameters}}},
                    {"macs", {{"old", before.macs}, {"new", after.macs}}},
                    {"ports", changes_json(difference.ports)},
                    {"added", std::move(added)},
                    {"removed", std::move(removed)},
                    {"changed", std::move(changed)},
                    {"diagnostics", Json::array()}});
}

std::string operators_json(Catalogue catalogue) {
  Json operators = Json::array();
  for (const OpDef& op : catalogue) operators.push_back(operator_json(op));
  return json_text({{"operators", operators}, {"diagnostics", Json::array()}});
}

}  // namespace netc
