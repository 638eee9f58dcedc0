#include "model/ports.h"

#include <algorithm>

namespace netc {
namespace {

using PortList = std::vector<PortFlag>;

std::string_view name_of(const PortFlag& port, Side side) {
  if (!port.name.empty()) return port.name;
  return side == Side::Input ? "x" : "output";
}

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

bool holds_many(std::string_view path) {
  const std::string extension = extension_of(path);
  return extension == ".npz" || extension == ".safetensors" || extension == ".onnx";
}

/// Such a file serves every port, so it declares none.
bool is_shared_file(const PortFlag& flag) { return flag.name.empty() && holds_many(flag.file); }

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

PortList merge(std::span<const PortFlags> layers, Side side) {
  PortList ports;
  for (const PortFlags& layer : layers) {
    merge_layer(ports, group_by_name(side == Side::Input ? layer.inputs : layer.outputs, side), side);
  }
  return ports;
}

/// An archive's only array serves a lone port whatever its name, since `np.savez(file, x)` calls it arr_0.
std::shared_ptr<ArrayReader> open_member(const ArrayFile& file, const PortFlag& port, bool takes_any) {
  const std::string name(name_of(port, Side::Input));
  if (!file.is_archive() || std::ranges::count(file.members(), name) > 0) return file.open(name);
  return takes_any && file.members().size() == 1 ? file.open(file.members()[0]) : nullptr;
}

[[noreturn]] void reject_archive(const std::string& path, const ArrayFile& file, const PortFlag& port) {
  fail(Code::Data, "{} has no array for the input `{}`: it holds {}", path, name_of(port, Side::Input),
       file.members().empty() ? "nothing" : join(file.members(), ", "));
}

/// With no ports declared, an archive's arrays are the ports.
void declare_members(const ArrayFile& file, PortList& ports) {
  for (const std::string& member : file.members()) {
    ports.push_back({.name = file.members().size() == 1 && member == "arr_0" ? "" : member});
  }
}

std::vector<std::shared_ptr<ArrayReader>> open_inputs(PortList& ports, const PortList& flags) {
  std::vector<std::pair<std::string, ArrayFile>> archives;
  const bool declared = !ports.empty();
  for (const PortFlag& flag : flags) {
    if (!is_shared_file(flag)) continue;
    archives.emplace_back(flag.file, ArrayFile(flag.file));
    if (!declared) declare_members(archives.back().second, ports);
  }
  if (ports.empty()) ports.emplace_back();

  std::vector<std::shared_ptr<ArrayReader>> data;
  std::vector<bool> used(archives.size());
  for (const PortFlag& port : ports) {
    auto& reader = data.emplace_back();
    if (!port.file.empty()) {
      const ArrayFile file(port.file);
      reader = open_member(file, port, true);
      if (!reader) reject_archive(port.file, file, port);
      continue;
    }
    for (size_t i = 0; i < archives.size(); ++i) {
      const auto member = open_member(archives[i].second, port, ports.size() == 1);
      if (!member) continue;
      if (reader) fail(Code::Usage, "both {} and {} could be one input", reader->name(), member->name());
      reader = member;
      used[i] = true;
    }
    if (!reader && !archives.empty()) reject_archive(archives[0].first, archives[0].second, port);
  }
  for (size_t i = 0; i < archives.size(); ++i) {
    if (!used[i]) fail(Code::Usage, "no input takes its data from {}", archives[i].first);
  }
  return data;
}

/// Gives letters their sizes, and ports their shapes.
class ShapeSettler {
 public:
  ShapeSettler(std::span<const PortFlags> layers, const std::string& script_name) : script_name_(script_name) {
    for (const PortFlags& layer : layers) {
      for (const auto& [letter, size] : layer.sizes) sizes_[letter] = size;
    }
  }

  /// Data outranks `--size`, but two arrays must agree.
  void measure(const PortFlag& port, const ArrayReader& data) {
    const Shape& shape = data.shape();
    if (shape.size() < 2 || std::count(shape.begin() + 1, shape.end(), 0) > 0) {
      fail(Code::Data, "{} is {}, but an input is a batch axis and then at least one more, none of those empty",
           data.name(), to_string(shape));
    }
    if (port.shape.empty()) return;
    if (shape.size() != port.shape.size()) reject(port, data, "");
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto [count, letter] = port.shape[axis];
      if (letter == 0 && count != shape[axis]) reject(port, data, "");
      if (letter == 0 || axis == 0) continue;
      const auto [first, is_new] = measured_.emplace(letter, &data);
      if (!is_new && sizes_[letter] != shape[axis]) {
        reject(port, data, formatted(", and {} makes {} {}", first->second->name(), letter, sizes_[letter]));
      }
      sizes_[letter] = shape[axis];
    }
  }

  [[nodiscard]] PortDecl declare(const PortFlag& port, const ArrayReader* data, Side side) const {
    PortDecl decl{port.name, {}, port.dtype, port.origin, port.span};
    if (data != nullptr) {
      decl.shape = data->shape();
      if (port.shape.empty()) decl.origin = "the header of " + data->name();
      if (port.shape.empty() || port.shape[0].letter != 0) decl.shape[0] = kSymbolicBatch;
      return decl;
    }
    for (const auto [count, letter] : port.shape) {
      if (letter == 0 || sizes_.contains(letter)) {
        decl.shape.push_back(letter == 0 ? count : sizes_.at(letter));
      } else if (decl.shape.empty() || side == Side::Output) {
        decl.shape.push_back(decl.shape.empty() ? kSymbolicBatch : kUnknown);
      } else {
        throw Failure(
            Diagnostic{Code::Ambiguous,
                       formatted("nothing settles {} in {}", letter, port.origin),
                       script_name_,
                       port.span,
                       {{formatted("give the input's data, or a size such as `--size {}=128`", letter), {}, true}}});
      }
    }
    return decl;
  }

 private:
  [[noreturn]] void reject(const PortFlag& port, const ArrayReader& data, std::string_view reason) const {
    throw Failure(Diagnostic{Code::Data,
                             formatted("{} is {}, but the input `{}` is declared by {}{}", data.name(),
                                       to_string(data.shape()), name_of(port, Side::Input), port.origin, reason),
                             port.span.line > 0 ? script_name_ : "", port.span});
  }

  const std::string& script_name_;
  std::map<char, Index> sizes_;
  std::map<char, const ArrayReader*> measured_;
};

/// A concrete batch on one input is what B means on every port, as when `bench -i 64,32` meets a contract.
void share_batch(Ports& ports) {
  std::vector<PortDecl>& inputs = ports.contract.inputs;
  const auto concrete =
      std::ranges::find_if(inputs, [](const PortDecl& port) { return !port.shape.empty() && port.shape[0] > 0; });
  std::string source;
  if (concrete != inputs.end()) {
    ports.rows = concrete->shape[0];
    source = concrete->origin;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!ports.data[i] || inputs[i].shape[0] != kSymbolicBatch) continue;
    const Index rows = ports.data[i]->shape()[0];
    if (ports.rows && rows != *ports.rows) {
      fail(Code::Data, "the inputs must share a batch, but {} has {} rows and {} has {}", source, *ports.rows,
           ports.data[i]->name(), rows);
    }
    ports.rows = rows;
    source = ports.data[i]->name();
  }
  if (concrete != inputs.end()) fix_batch(ports.contract, *ports.rows);
}

std::vector<Destination> destinations_of(const PortList& ports, const PortList& flags) {
  std::vector<Destination> destinations;
  const auto add = [&](const std::string& path, int output) {
    auto found = std::ranges::find(destinations, path, &Destination::path);
    if (found == destinations.end()) found = destinations.insert(found, {path});
    if (std::ranges::count(found->outputs, output) == 0) found->outputs.push_back(output);
    if (found->outputs.size() > 1 && !holds_many(path)) {
      fail(Code::Usage, "{} cannot hold two outputs: give each its own file, or use an .npz", path);
    }
  };
  for (int output = 0; output < std::ssize(ports); ++output) {
    if (!ports[output].file.empty()) add(ports[output].file, output);
    for (const PortFlag& flag : flags) {
      if (is_shared_file(flag)) add(flag.file, output);
    }
  }
  return destinations;
}

}  // namespace

void fix_batch(Contract& contract, Index rows) {
  for (auto* side : {&contract.inputs, &contract.outputs}) {
    for (PortDecl& port : *side) {
      if (!port.shape.empty() && port.shape[0] == kSymbolicBatch) port.shape[0] = rows;
    }
  }
}

Ports settle_ports(std::span<const PortFlags> layers, const std::string& script_name) {
  PortList inputs = merge(layers, Side::Input);
  PortList outputs = merge(layers, Side::Output);
  if (outputs.empty()) outputs.emplace_back();

  Ports ports;
  ports.destinations = destinations_of(outputs, layers.back().outputs);
  ports.data = open_inputs(inputs, layers.back().inputs);
  for (const PortFlags& layer : layers) ports.contract.dtype = layer.dtype.value_or(ports.contract.dtype);

  ShapeSettler settler(layers, script_name);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (ports.data[i]) settler.measure(inputs[i], *ports.data[i]);
    ports.batch_is_declared |= !inputs[i].shape.empty();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    ports.contract.inputs.push_back(settler.declare(inputs[i], ports.data[i].get(), Side::Input));
  }
  for (const PortFlag& port : outputs) ports.contract.outputs.push_back(settler.declare(port, nullptr, Side::Output));
  share_batch(ports);
  return ports;
}

}  // namespace netc
