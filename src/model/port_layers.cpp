#include "model/port_layers.h"

#include <algorithm>

namespace netc {
namespace {

PortFlag* find_port(PortList& ports, const PortFlag& wanted, Side side) {
  const auto found =
      std::ranges::find(ports, name_of(wanted, side), [&](const PortFlag& port) { return name_of(port, side); });
  return found == ports.end() ? nullptr : &*found;
}

std::string names_of(const PortList& ports, Side side) {
  std::vector<std::string_view> names;
  for (const PortFlag& port : ports) names.push_back(name_of(port, side));
  return join(names, ", ");
}

bool is_only_a_file(const PortFlag& port) { return port.shape.empty() && !port.file.empty(); }

void override_with(PortFlag& port, const PortFlag& flag) {
  if (!flag.name.empty()) port.name = flag.name;
  if (!flag.file.empty()) port.file = flag.file;
  if (flag.dtype) port.dtype = flag.dtype;
  if (flag.shape.empty()) return;
  port.shape = flag.shape;
  port.origin = flag.origin;
  port.span = flag.span;
}

/// One entry a port, which may have been given a shape by one flag and a file by another.
PortList group_by_name(const PortList& flags, Side side) {
  PortList ports;
  for (const PortFlag& flag : flags) {
    if (is_shared_file(flag)) continue;
    PortFlag* port = find_port(ports, flag, side);
    if (port == nullptr) {
      ports.push_back(flag);
      continue;
    }
    const bool two_files = !port->file.empty() && !flag.file.empty();
    if (two_files || (!port->shape.empty() && !flag.shape.empty())) {
      fail(flag.span.line > 0 ? Code::Schema : Code::Usage,
           "{} gives `{}` a second {}; to have several ports, name them: {} NAME=VALUE", flag.origin,
           name_of(flag, side), two_files ? "file" : "shape", flag_of(side));
    }
    override_with(*port, flag);
  }
  return ports;
}

void merge_layer(PortList& ports, PortList layer, Side side) {
  // A network's only port needs its name in just one place.
  if (ports.size() == 1 && layer.size() == 1 && (ports[0].name.empty() || layer[0].name.empty())) {
    return override_with(ports[0], layer[0]);
  }
  // The first input is where a script starts, so merely naming files must not change the order.
  const bool declares_all = std::ranges::all_of(ports, [&](const PortFlag& port) {
    const PortFlag* again = find_port(layer, port, side);
    return again != nullptr && !is_only_a_file(*again);
  });
  PortList merged = declares_all ? PortList{} : ports;
  for (const PortFlag& flag : layer) {
    if (PortFlag* port = find_port(ports, flag, side)) {
      override_with(declares_all ? merged.emplace_back(*port) : *find_port(merged, flag, side), flag);
    } else if (flag.name.empty() && is_only_a_file(flag) && ports.size() > 1) {
      fail(Code::Usage, "{} could be any of {}: write {} NAME={}, or use one .npz for all", flag.origin,
           names_of(ports, side), flag_of(side), flag.file);
    } else {
      merged.push_back(flag);
    }
  }
  ports = std::move(merged);
}

}  // namespace

PortList merge_layers(std::span<const PortFlags> layers, Side side) {
  PortList ports;
  for (const PortFlags& layer : layers) {
    merge_layer(ports, group_by_name(side == Side::Input ? layer.inputs : layer.outputs, side), side);
  }
  return ports;
}

}  // namespace netc
