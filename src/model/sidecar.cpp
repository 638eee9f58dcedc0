#include "model/sidecar.h"

#include <nlohmann/json.hpp>

namespace netc {
namespace {

using Json = nlohmann::ordered_json;  // Ports keep their order.

void add_port(PortOptions& options, Side side, const std::string& name, const Json& shape, const Json& dtype) {
  if (!shape.is_array() || shape.empty()) fail(Code::Schema, "a shape must be a list, such as [\"B\", 32]");
  PortDecl port{.name = name};
  for (const Json& extent : shape) {
    if (extent.is_number_integer() && extent.get<Index>() > 0) {
      port.shape.push_back(extent.get<Index>());
    } else if (!extent.is_string() || !add_extent(port, extent.get<std::string>())) {
      fail(Code::Schema, "a shape holds only \"B\" and positive whole numbers");
    }
  }
  if (!dtype.is_null()) port.dtype = port_dtype_named(dtype.get<std::string>());
  // A saved plan states the network's own dtype on its inputs, where it must not outrank --dtype.
  if (port.dtype == options.dtype.value_or(DType::Float32)) port.dtype.reset();
  options.on(side).push_back(std::move(port));
}

const Json& field(const Json& object, std::string_view key) {
  static const Json absent;
  return object.contains(key) ? object[key] : absent;
}

void add_side(PortOptions& options, Side side, const Json& sidecar) {
  const std::string prefix = side == Side::Input ? "input" : "output";
  const Json& shapes = field(sidecar, prefix + "_shape");
  const Json& dtypes = field(sidecar, prefix + "_dtype");
  if (sidecar.contains("schema_version") && sidecar.contains(prefix + "s")) {
    for (const Json& port : sidecar[prefix + "s"]) {
      add_port(options, side, port.at("name"), port.at("shape"), field(port, "dtype"));
    }
  } else if (shapes.is_object()) {
    for (const auto& [name, shape] : shapes.items()) {
      add_port(options, side, name, shape, dtypes.is_object() ? field(dtypes, name) : dtypes);
    }
  } else if (!shapes.is_null()) {
    add_port(options, side, "", shapes, dtypes.is_object() ? field(dtypes, "x") : dtypes);
  } else if (side == Side::Input && dtypes.is_string()) {
    options.inputs.push_back({.dtype = port_dtype_named(dtypes.get<std::string>())});
  }
}

}  // namespace

PortOptions parse_sidecar(const std::string& path, std::string_view text) {
  PortOptions options;
  try {
    const Json sidecar = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) { return depth < 8; });
    if (const Json& dtype = field(sidecar, "dtype"); !dtype.is_null()) options.set_dtype(dtype.get<std::string>());
    add_side(options, Side::Input, sidecar);
    add_side(options, Side::Output, sidecar);
  } catch (const std::exception& error) {
    throw Failure(
        Diagnostic{Code::Schema, formatted("the sidecar {} is malformed: {:.300}", path, error.what()), path});
  }
  for (auto* side : {&options.inputs, &options.outputs}) {
    for (PortDecl& port : *side) port.origin = "the sidecar " + path;
  }
  return options;
}

}  // namespace netc
