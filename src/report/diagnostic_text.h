#pragma once

#include <span>
#include <string>

#include "base/diagnostic.h"
#include "lang/script.h"

namespace netc {

/// Diagnostics for a terminal, in under 20 kB. Those whose file is the script's show its line, with a caret.
/// `script` may be null.
std::string diagnostics_text(std::span<const Diagnostic> diagnostics, const Script* script, bool colour);

}  // namespace netc
