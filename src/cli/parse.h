#pragma once

#include <span>
#include <string>

#include "cli/commands.h"

namespace netc {

/// Reads the words after the command's name. Nothing if they ask for help; a Failure with E_USAGE if they are wrong.
std::optional<Options> parse_options(const CommandDef& command, std::span<const std::string> words);

}  // namespace netc
