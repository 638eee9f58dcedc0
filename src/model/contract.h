#pragma once

// The two places where a script keeps its ports' shapes.

#include <string>
#include <string_view>

#include "lang/script.h"
#include "model/request.h"

namespace netc {

/// The `# netc:` comments. A mistake is a Failure with E_SCHEMA that points at its comment.
PortFlags parse_contract(const Script& script);

/// HNDL's `model.json`, or a saved plan in its place. JSON without those fields declares nothing.
PortFlags parse_sidecar(const std::string& path, std::string_view text);

}  // namespace netc
