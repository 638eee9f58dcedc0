#include "graph/saved_plan.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/unicode.h"
#include "base/wording.h"
#include "graph/draft.h"
#include "lang/literals.h"

namespace netc {
namespace {

using Json = nlohmann::json;

/// Every word that goes into the script is checked, so that a plan can say no more than its fields do.
std::string plain_name(const std::string& name) {
  if (!is_plain_name(name)) fail(Code::Schema, "the saved plan has the malformed name {}", code_quote(name));
  return name;
}

std::string literal(const Json& value, int depth = 0) {
  constexpr int kDeepest = 2;  // A number in an initialiser in `init`.
  if (value.is_null() || depth > kDeepest) fail(Code::Schema, "the saved plan has a value that no argument takes");
  if (value.is_boolean()) return to_string(value.get<bool>());
  if (value.is_string()) return string_literal(value.get<std::string>());
  if (value.is_number_float()) return to_string(value.get<double>());
  if (value.is_number()) return value.dump();
  std::vector<std::string> items;
  for (const auto& item : value.items()) {
    items.push_back((value.is_object() ? string_literal(item.key()) + ": " : "") + literal(item.value(), depth + 1));
  }
  return value.is_object() ? "{" + join(items, ", ") + "}" : tuple_text(items);
}

std::string shape_flag(std::string_view flag, const std::string& name, const Json& shape) {
  const auto spell = [](const Json& extent) { return extent == "B" ? "B" : std::to_string(extent.get<Index>()); };
  return formatted(" {} {}{}", flag, name.empty() ? "" : name + "=", join(shape, ",", spell));
}

/// A plan holds the whole shape of the result, which is not always how a script asks for it.
std::string shape_argument(const OpDef& op, const Json& shape) {
  if (op.name == "constant" && shape.size() == kMaxRank - 1) return "()";  // Only inference gives it rank 5.
  if (op.name != "reshape" || shape.empty()) return literal(shape);
  std::vector<Index> extents = shape;
  extents.back() = -1;  // Without one, the extents would be a mere prefix.
  return to_string(ArgValue(extents));
}

class Translator {
 public:
  Translator(const Json& plan, Catalogue catalogue) : plan_(plan), catalogue_(catalogue) {}

  std::string script() {
    contract_ = "# netc: --dtype " + plain_name(plan_.at("dtype"));
    if (plan_.contains("inputs")) {
      for (const Json& port : plan_["inputs"]) input(plain_name(port.at("name")), port.at("shape"), port.at("dtype"));
    } else {
      input("x", plan_.at("input_shape"), plan_.at("input_dtype"));
    }
    int index = 0;
    for (const Json& each : plan_.at("nodes")) node(each, index++);
    outputs();
    return contract_ + "\n" + body_;
  }

 private:
  void input(const std::string& name, const Json& shape, const std::string& dtype) {
    variables_["input:" + name] = name;
    contract_ += shape_flag("--input", name, shape);
    // The network's own dtype is left unsaid, so that --dtype can change it.
    if (dtype != plan_["dtype"].get<std::string>()) contract_ += ":" + plain_name(dtype);
  }

  void outputs() {
    const auto ports = plan_.find("outputs");
    if (ports == plan_.end() || (ports->size() == 1 && ports->at(0).at("name") == "output")) {
      contract_ += shape_flag("--output", "", plan_.at("output_shape"));
      body_ += "out = " + variable(plan_.at("output_ref")) + "\n";
      return;
    }
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const Json& port : *ports) {
      names.push_back(plain_name(port.at("name")));
      values.push_back(variable(port.at("ref")));
      contract_ += shape_flag("--output", names.back(), port.at("shape"));
    }
    body_ += formatted("{} = {}\n", join(names, ", "), join(values, ", "));
  }

  [[nodiscard]] const std::string& variable(const std::string& reference) const {
    const auto found = variables_.find(reference);
    if (found == variables_.end()) {
      fail(Code::Binding, "the saved plan reads {}, which nothing before it gives", code_quote(reference));
    }
    return found->second;
  }

  [[nodiscard]] const OpDef& operator_of(const std::string& identity) const {
    const auto found = std::ranges::find_if(catalogue_, [&](const OpDef& op) {
      const std::string_view name = op.plan_name.empty() ? op.name : op.plan_name;
      return identity.starts_with(name) && identity.substr(name.size()) == "@1";
    });
    if (found != catalogue_.end()) return *found;
    fail(Code::StateVersion, "the saved plan uses the operator {}, which is not one of HNDL 0.10's own",
         code_quote(identity));
  }

  /// Its inputs, and the arguments that differ from their defaults.
  [[nodiscard]] std::vector<std::string> arguments_of(const Json& node, const OpDef& op) const {
    std::vector<std::string> arguments;
    for (const auto& port : node.at("inputs").items()) {
      arguments.push_back(plain_name(port.key()) + "=" + variable(port.value()));
    }
    for (const auto& argument : node.at("args").items()) {
      const std::string value =
          argument.key() == "shape" ? shape_argument(op, argument.value()) : literal(argument.value());
      const auto declared = std::ranges::find(op.args, argument.key(), &Arg::name);
      if (declared != op.args.end() && value == to_string(declared->default_value())) continue;
      arguments.push_back(plain_name(argument.key()) + "=" + value);
    }
    return arguments;
  }

  void node(const Json& node, int index) {
    const OpDef& op = operator_of(node.at("op"));
    const std::string id = plain_name(node.at("id"));
    std::vector<std::string> arguments = arguments_of(node, op);
    if (id != formatted("n{}", index)) arguments.push_back("name=" + string_literal(id));
    const auto setting = [&](std::string_view keyword, const char* field, const char* key) {
      if (!node.contains(field) || !node[field].contains(key) || node[field][key].empty()) return false;
      arguments.push_back(formatted("{}={}", keyword, literal(node[field][key])));
      return true;
    };
    setting("tie", "source", "tie");
    setting("init", "initialization", "overrides");
    if (!setting("trainable", "trainability", "overrides")) setting("trainable", "trainability", "default");

    std::string targets;
    const Json& ports = node.at("outputs");
    const bool is_tuple = ports.size() > 1 || ports.at(0) != "out";
    for (std::size_t i = 0; i < ports.size(); ++i) {
      const std::string name = is_tuple ? formatted("_{}_{}", index, i) : formatted("_{}", index);
      variables_[formatted("node:{}/{}", id, ports.at(i).get<std::string>())] = name;
      targets += name + (is_tuple ? ", " : " ");
    }
    body_ += formatted("{}= {}({})\n", targets, op.name, join(arguments, ", "));
  }

  const Json& plan_;
  Catalogue catalogue_;
  std::unordered_map<std::string, std::string> variables_;  ///< By the plan's reference: "node:fc/out".
  std::string contract_;
  std::string body_;
};

}  // namespace

bool looks_like_plan(std::string_view bytes) {
  bytes = without_byte_order_mark(bytes);
  for (const char expected : {'{', '"'}) {
    const std::size_t next = bytes.find_first_not_of(" \t\r\n");
    if (next == std::string_view::npos || bytes[next] != expected) return false;
    bytes.remove_prefix(next + 1);
  }
  return true;
}

std::string script_of_plan(std::string_view json, Catalogue catalogue) {
  if (json.size() > kMaxPlanBytes) fail(Code::Resource, "the saved plan is larger than {} MiB", kMaxPlanBytes >> 20);
  try {
    const Json plan = Json::parse(json);
    if (!plan.contains("schema_version") || !plan.contains("nodes")) {
      fail(Code::Schema, "this is JSON, but not a script or a plan that HNDL's `plan.to_json()` saved");
    }
    if (plan["schema_version"] != 1) fail(Code::StateVersion, "the saved plan's `schema_version` is not 1");
    return Translator(plan, catalogue).script();
  } catch (const Json::parse_error& error) {
    fail(Code::Schema, "the saved plan is not valid JSON, from byte {} on", error.byte);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    fail(Code::Schema, "the saved plan is malformed: {}", code_quote(what.substr(what.find(' ') + 1)));
  }
}

}  // namespace netc
