#pragma once

#include "lang/script.h"
#include "model/port_flags.h"

namespace netc {

/// The `# netc:` comments. A mistake is a Failure with E_SCHEMA that points at its comment.
PortFlags parse_contract(const Script& script);

}  // namespace netc
