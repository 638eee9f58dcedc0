#pragma once

// Which file each port reads or writes. `flags` are those of the command line, where one file may serve every port.

#include <memory>
#include <string>
#include <vector>

#include "io/arrays/array_file.h"
#include "model/port_flags.h"

namespace netc {

struct Destination {
  std::string path;
  std::vector<int> outputs;  ///< Into Program::outputs. One, unless the file is an .npz, a .safetensors or an .onnx.
};

/// A reader for each port, or null where it has no file. With no ports declared, it declares those that the files hold.
std::vector<std::shared_ptr<ArrayReader>> open_inputs(PortList& ports, const PortList& flags);

std::vector<Destination> destinations_of(const PortList& ports, const PortList& flags);

}  // namespace netc
