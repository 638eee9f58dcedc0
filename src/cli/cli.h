#pragma once

#include <span>
#include <string>

#include "cli/console.h"

namespace netc {

/// The whole program but for its signal handlers: the words after "netc" in, the exit status out.
int run_cli(std::span<const std::string> words, Console& console);

/// 2 if the command line is wrong or a file cannot be opened or written; 1 for any other fault; 0 for none.
int exit_status(std::span<const Diagnostic> diagnostics);

}  // namespace netc
