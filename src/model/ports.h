#pragma once

// Which ports a network has, what shapes they are declared with, and where their data is.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/resolve.h"
#include "model/port_files.h"

namespace netc {

struct Ports {
  Contract contract;
  std::vector<std::shared_ptr<ArrayReader>> data;  ///< One for each input; null without a file.
  std::optional<Index> rows;                       ///< What B stands for, if data or a concrete shape says.
  bool batch_is_declared = false;                  ///< If not, the batch is symbolic only by default.
  std::vector<Destination> destinations;
};

/// Only the last layer has files. It opens the input files, and holds them to their shapes.
Ports settle_ports(std::span<const PortFlags> layers, const std::string& script_name);

/// Replaces B on every port.
void fix_batch(Contract& contract, Index rows);

}  // namespace netc
