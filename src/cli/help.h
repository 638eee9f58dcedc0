#pragma once

#include <string>

#include "cli/commands.h"

namespace netc {

/// "netc 0.1.0 (avx512)"
std::string version_line();

std::string overview_help(bool colour);
std::string command_help(const CommandDef& command, bool colour);

}  // namespace netc
