#pragma once

// The commands' definition as --help, and the words that the manual page shares with it.

#include <string>

#include "cli/commands.h"

namespace netc {

inline constexpr std::string_view kScripts =
    "SCRIPT is a file, - for standard input, or -e TEXT. Each port's shape comes from the flags, else from a comment "
    "such as `# netc: --input B,32 --output B,10`, else from the JSON sidecar beside the script.";
inline constexpr std::string_view kExitStatus =
    "0 on success; 1 if a script, a data file or a check is at fault; 2 if the command line is wrong, or a file cannot "
    "be opened or written.";

/// "-i, --input [NAME=]VALUE"
std::string label_of(const OptionDef& option);
/// "netc run SCRIPT [X.npy] [OPTIONS]"
std::string usage_of(const CommandDef& command);

/// With the instruction set that was chosen for this CPU.
std::string version_line();

std::string overview_help(bool colour);
std::string command_help(const CommandDef& command, bool colour);

}  // namespace netc
