#pragma once

#include <string>
#include <string_view>

#include "model/port_options.h"

namespace netc {

/// HNDL's `model.json`, or a saved plan in its place. JSON without those fields declares nothing.
PortOptions parse_sidecar(const std::string& path, std::string_view text);

}  // namespace netc
