#pragma once

#include <span>

#include "model/port_flags.h"

namespace netc {

/// One entry for each port. Each layer overrides those before it, port by port.
PortList merge_layers(std::span<const PortFlags> layers, Side side);

}  // namespace netc
