#pragma once

// From what users say about a network's ports to their shapes, and to the files that they read and write.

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

struct SettledPorts {
  ModelShapes shapes;
  PortFiles files;
};

/// Each layer overrides those before it, port by port, and only the last has files. It opens the input files, and
/// holds them to their shapes.
SettledPorts settle_ports(std::span<const PortOptions> layers, const std::string& script_name);

}  // namespace netc
