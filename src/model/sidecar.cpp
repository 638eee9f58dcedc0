#include "model/sidecar.h"

#include <nlohmann/json.hpp>

namespace netc {
namespace {

using Json = nlohmann::ordered_json;  // Ports keep their order.

/// The shape goes through the flags' own parser, so that both have one set of rules.
void add_port(PortFlags& flags, Side side, const std::string& name, const Json& shape, const Json& dtype) {
  std::string text = name.empty() ? "" : name + "=";
  if (!shape.is_array()) fail(Code::Schema, "a shape must be a list, such as [\"B\", 32]");
  for (const Json& extent : shape) {
    if (extent.is_structured()) fail(Code::Schema, "a shape holds only \"B\" and numbers");
  }
  text += shape.dump();
  // A saved plan states the network's own dtype on its inputs, where it must not outrank --dtype.
  if (!dtype.is_null() && dtype_named(dtype.get<std::string>()) != flags.dtype.value_or(DType::Float32)) {
    text += ":" + dtype.get<std::string>();
  }
  flags.add_port(side, text);
}

const Json& field(const Json& object, std::string_view key) {
  static const Json absent;
  return object.contains(key) ? object[key] : absent;
}

void add_side(PortFlags& flags, Side side, const Json& sidecar) {
  const std::string prefix = side == Side::Input ? "input" : "output";
  const Json& shapes = field(sidecar, prefix + "_shape");
  const Json& dtypes = field(sidecar, prefix + "_dtype");
  if (sidecar.contains("schema_version") && sidecar.contains(prefix + "s")) {
    for (const Json& port : sidecar[prefix + "s"]) {
      add_port(flags, side, port.at("name"), port.at("shape"), field(port, "dtype"));
    }
  } else if (shapes.is_object()) {
    for (const auto& [name, shape] : shapes.items()) {
      add_port(flags, side, name, shape, dtypes.is_object() ? field(dtypes, name) : dtypes);
    }
  } else if (!shapes.is_null()) {
    add_port(flags, side, "", shapes, dtypes.is_object() ? field(dtypes, "x") : dtypes);
  } else if (side == Side::Input && dtypes.is_string()) {
    flags.inputs.push_back({.dtype = dtype_named(dtypes.get<std::string>())});
  }
}

}  // namespace

PortFlags parse_sidecar(const std::string& path, std::string_view text) {
  PortFlags flags;
  try {
    const Json sidecar = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) { return depth < 8; });
    if (const Json& dtype = field(sidecar, "dtype"); !dtype.is_null()) flags.set_dtype(dtype.get<std::string>());
    add_side(flags, Side::Input, sidecar);
    add_side(flags, Side::Output, sidecar);
  } catch (const std::exception& error) {
    throw Failure(
        Diagnostic{Code::Schema, formatted("the sidecar {} is malformed: {:.300}", path, error.what()), path});
  }
  for (auto* side : {&flags.inputs, &flags.outputs}) {
    for (PortFlag& port : *side) port.origin = "the sidecar " + path;
  }
  return flags;
}

}  // namespace netc
