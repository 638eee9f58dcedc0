#pragma once

// From what users say about a network's ports to their shapes, and to the files that they read and write.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/arrays/array_file.h"
#include "model/model.h"
#include "model/port_options.h"

namespace netc {

struct Destination {
  std::string path;
  std::vector<int> outputs;  ///< Into Program::outputs. One, unless the file is an .npz, a .safetensors or an .onnx.
};

struct PortFiles {
  /// One for each of Program::inputs, or null where no file was given. Each has its port's shape, with k * B rows.
  std::vector<std::shared_ptr<ArrayReader>> inputs;
  /// Each file that `--output` names, once.
  std::vector<Destination> outputs;
};

/// What all the layers of options say together, before any data has a say.
struct DeclaredPorts {
  Contract contract;
  std::map<char, Index> sizes;
  std::string script_name;
};

/// The shape of the data for one input.
struct InputShape {
  std::string name;  ///< For messages.
  Shape shape;
  bool is_file = true;  ///< A file must have the batch that its port declares. A call may have any.
};

/// What to do about a named size of an input that neither data nor `--size` settles.
enum class OpenSizes : std::uint8_t { Refuse, Allow };

/// Holds each input's data, where it has any, to its declaration, and completes the shapes from that.
ModelShapes settle_shapes(const DeclaredPorts& ports, std::span<const std::optional<InputShape>> data,
                          OpenSizes open_sizes);

struct SettledPorts {
  DeclaredPorts declared;
  ModelShapes shapes;
  PortFiles files;
};

/// Each layer overrides those before it, port by port, and only the last has files. It opens the input files, and
/// settles the shapes by theirs.
SettledPorts settle_ports(std::span<const PortOptions> layers, const std::string& script_name, OpenSizes open_sizes);

}  // namespace netc
