#include "model/ports.h"

#include <algorithm>

namespace netc {
namespace {

using PortList = std::vector<PortDecl>;

/// Its own name, or else the default.
std::string_view name_of(const PortDecl& port, Side side) {
  if (!port.name.empty()) return port.name;
  return side == Side::Input ? kDefaultInput : kDefaultOutput;
}

/// Whether such a file can hold several ports.
bool holds_many(std::string_view path) { return is_one_of(extension_of(path), ".npz .safetensors .onnx .hndl"); }

/// One that serves every port, and so declares none.
bool is_shared_file(const PortDecl& flag) { return flag.name.empty() && holds_many(flag.file); }

// First, the layers are merged into one declaration for each port.

PortDecl* find_port(PortList& ports, const PortDecl& wanted, Side side) {
  const auto found =
      std::ranges::find(ports, name_of(wanted, side), [&](const PortDecl& port) { return name_of(port, side); });
  return found == ports.end() ? nullptr : &*found;
}

std::string names_of(const PortList& ports, Side side) {
  std::vector<std::string_view> names;
  for (const PortDecl& port : ports) names.push_back(name_of(port, side));
  return join(names, ", ");
}

bool is_only_a_file(const PortDecl& port) { return port.shape.empty() && !port.file.empty(); }

void override_with(PortDecl& port, const PortDecl& flag) {
  if (!flag.name.empty()) port.name = flag.name;
  if (!flag.file.empty()) port.file = flag.file;
  if (flag.dtype) port.dtype = flag.dtype;
  if (flag.shape.empty()) return;
  port.shape = flag.shape;
  port.letters = flag.letters;
  port.origin = flag.origin;
  port.span = flag.span;
}

/// One entry a port, which may have been given a shape by one flag and a file by another.
PortList group_by_name(const PortList& flags, Side side) {
  PortList ports;
  for (const PortDecl& flag : flags) {
    if (is_shared_file(flag)) continue;
    PortDecl* port = find_port(ports, flag, side);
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
  const bool declares_all = std::ranges::all_of(ports, [&](const PortDecl& port) {
    const PortDecl* again = find_port(layer, port, side);
    return again != nullptr && !is_only_a_file(*again);
  });
  PortList merged = declares_all ? PortList{} : ports;
  for (const PortDecl& flag : layer) {
    if (PortDecl* port = find_port(ports, flag, side)) {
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

PortList merge_layers(std::span<const PortOptions> layers, Side side) {
  PortList ports;
  for (const PortOptions& layer : layers) {
    merge_layer(ports, group_by_name(layer.on(side), side), side);
  }
  return ports;
}

// Then each port finds its file. `flags` are those of the command line, where one file may serve every port.

/// An archive's only array serves a lone port whatever its name, since `np.savez(file, x)` calls it arr_0.
std::shared_ptr<ArrayReader> open_member(const ArrayFile& file, const PortDecl& port, bool takes_any) {
  const std::string name(name_of(port, Side::Input));
  if (!file.is_archive() || std::ranges::count(file.members(), name) > 0) return file.open(name);
  return takes_any && file.members().size() == 1 ? file.open(file.members()[0]) : nullptr;
}

[[noreturn]] void reject_archive(const std::string& path, const ArrayFile& file, const PortDecl& port) {
  fail(Code::Data, "{} has no array for the input `{}`: it holds {}", path, name_of(port, Side::Input),
       file.members().empty() ? "nothing" : join(file.members(), ", "));
}

/// With no ports declared, an archive's arrays are the ports.
void declare_members(const ArrayFile& file, PortList& ports) {
  for (const std::string& member : file.members()) {
    ports.push_back({.name = file.members().size() == 1 && member == "arr_0" ? "" : member});
  }
}

/// A reader for each port, or null where it has no file. With no ports declared, it declares those that the files hold.
std::vector<std::shared_ptr<ArrayReader>> open_inputs(PortList& ports, const PortList& flags) {
  std::vector<std::pair<std::string, ArrayFile>> archives;
  const bool declared = !ports.empty();
  for (const PortDecl& flag : flags) {
    if (!is_shared_file(flag)) continue;
    archives.emplace_back(flag.file, ArrayFile(flag.file));
    if (!declared) declare_members(archives.back().second, ports);
  }
  if (ports.empty()) ports.emplace_back();

  std::vector<std::shared_ptr<ArrayReader>> data;
  std::vector<bool> used(archives.size());
  for (const PortDecl& port : ports) {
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
    for (const PortDecl& flag : flags) {
      if (is_shared_file(flag)) add(flag.file, output);
    }
  }
  return destinations;
}

// Last, the data and the sizes complete the shapes.

/// Gives letters their sizes, and ports their shapes.
class ShapeSettler {
 public:
  ShapeSettler(const DeclaredPorts& ports, OpenSizes open_sizes)
      : script_name_(ports.script_name), open_sizes_(open_sizes), sizes_(ports.sizes) {}

  /// Data outranks `--size`, but two arrays must agree.
  void measure(const PortDecl& port, const InputShape& data) {
    const Shape& shape = data.shape;
    if (shape.size() < 2 || std::count(shape.begin() + 1, shape.end(), 0) > 0) {
      fail(Code::Data, "{} is {}, but an input is a batch axis and then at least one more, none of those empty",
           data.name, to_string(shape));
    }
    if (port.shape.empty()) return;
    if (!has_declared_extents(shape, port, data)) reject(port, data, "");
    for (const auto& [axis, letter] : port.letters) {
      if (axis == 0) continue;
      const auto [first, is_new] = measured_.emplace(letter, &data);
      if (!is_new && sizes_[letter] != shape[axis]) {
        reject(port, data, formatted(", and {} makes {} {}", first->second->name, letter, sizes_[letter]));
      }
      sizes_[letter] = shape[axis];
    }
  }

  void complete(PortDecl& port, const std::optional<InputShape>& data, Side side) const {
    if (data) {
      const bool batch_is_open = port.shape.empty() || port.letters.contains(0);
      const Index batch = batch_is_open ? kSymbolicBatch : port.shape[0];
      if (port.shape.empty()) port.origin = data->is_file ? "the header of " + data->name : data->name;
      port.shape = data->shape;
      port.shape[0] = batch;
      return;
    }
    for (const auto& [axis, letter] : port.letters) {
      if (sizes_.contains(letter)) {
        port.shape[axis] = sizes_.at(letter);
      } else if (axis > 0 && side == Side::Input && open_sizes_ == OpenSizes::Refuse) {
        Diagnostic error{Code::Ambiguous, formatted("nothing settles {} in {}", letter, port.origin), script_name_,
                         port.span};
        throw Failure(error.help(formatted("give the input's data, or a size such as `--size {}=128`", letter)));
      }
    }
  }

 private:
  static bool has_declared_extents(const Shape& shape, const PortDecl& port, const InputShape& data) {
    const auto agrees = [](Index extent, Index declared) {
      return extent == declared || declared == kUnknown || declared == kSymbolicBatch;
    };
    const int first = data.is_file ? 0 : 1;
    return std::equal(shape.begin() + first, shape.end(), port.shape.begin() + first, port.shape.end(), agrees);
  }

  [[noreturn]] void reject(const PortDecl& port, const InputShape& data, std::string_view reason) const {
    Diagnostic error{Code::Data,
                     formatted("{} is {}, but the input `{}` is declared by {}{}", data.name, to_string(data.shape),
                               name_of(port, Side::Input), port.origin, reason),
                     port.span.line > 0 ? script_name_ : "", port.span};
    const std::optional<Shape> turned = channels_first(data.shape);
    if (turned && has_declared_extents(*turned, port, data)) error.help(std::string(kChannelsFirstAdvice));
    throw Failure(error);
  }

  const std::string& script_name_;
  OpenSizes open_sizes_;
  std::map<char, Index> sizes_;
  std::map<char, const InputShape*> measured_;
};

/// A concrete batch on one input is what B means on every port, as when `bench -i 64,32` meets a contract.
void share_batch(ModelShapes& ports, std::span<const std::optional<InputShape>> data) {
  std::vector<PortDecl>& inputs = ports.contract.inputs;
  const auto concrete =
      std::ranges::find_if(inputs, [](const PortDecl& port) { return !port.shape.empty() && port.shape[0] > 0; });
  std::string source;
  if (concrete != inputs.end()) {
    ports.rows = concrete->shape[0];
    source = concrete->origin;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<InputShape>& given = data[i];
    if (!given || inputs[i].shape[0] != kSymbolicBatch) continue;
    const Index rows = given->shape[0];
    if (ports.rows && rows != *ports.rows) {
      fail(Code::Data, "the inputs must share a batch, but {} has {} rows and {} has {}", source, *ports.rows,
           given->name, rows);
    }
    ports.rows = rows;
    source = given->name;
  }
  if (concrete != inputs.end()) fix_batch(ports.contract, *ports.rows);
}

}  // namespace

ModelShapes settle_shapes(const DeclaredPorts& ports, std::span<const std::optional<InputShape>> data,
                          OpenSizes open_sizes) {
  ModelShapes shapes{.contract = ports.contract};
  PortList& inputs = shapes.contract.inputs;
  ShapeSettler settler(ports, open_sizes);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const std::optional<InputShape>& given = data[i]) settler.measure(inputs[i], *given);
    shapes.batch_is_declared |= !inputs[i].shape.empty();
  }
  for (size_t i = 0; i < inputs.size(); ++i) settler.complete(inputs[i], data[i], Side::Input);
  for (PortDecl& port : shapes.contract.outputs) settler.complete(port, std::nullopt, Side::Output);
  share_batch(shapes, data);
  return shapes;
}

SettledPorts settle_ports(std::span<const PortOptions> layers, const std::string& script_name, OpenSizes open_sizes) {
  DeclaredPorts declared{.script_name = script_name};
  Contract& contract = declared.contract;
  contract.inputs = merge_layers(layers, Side::Input);
  contract.outputs = merge_layers(layers, Side::Output);
  if (contract.outputs.empty()) contract.outputs.emplace_back();
  for (const PortOptions& layer : layers) {
    contract.dtype = layer.dtype.value_or(contract.dtype);
    for (const auto& [letter, size] : layer.sizes) declared.sizes[letter] = size;
  }

  PortFiles files;
  files.outputs = destinations_of(contract.outputs, layers.back().outputs);
  files.inputs = open_inputs(contract.inputs, layers.back().inputs);
  std::vector<std::optional<InputShape>> data;
  data.reserve(files.inputs.size());
  for (const auto& reader : files.inputs) {
    data.push_back(reader ? std::optional(InputShape{reader->name(), reader->shape()}) : std::nullopt);
  }
  ModelShapes shapes = settle_shapes(declared, data, open_sizes);
  return {std::move(declared), std::move(shapes), std::move(files)};
}

}  // namespace netc
