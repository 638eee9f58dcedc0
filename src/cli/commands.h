#pragma once

// The one definition of the commands and their options. Parsing, --help, the man page and the completions all read it.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cli/console.h"
#include "cli/options.h"

namespace netc {

// Each gives the exit status, or throws a Failure. With --format json, one that throws must have printed nothing.
int summarize_command(const Options& options, Console& console);
int run_command(const Options& options, Console& console);
int bench_command(const Options& options, Console& console);
int check_command(const Options& options, Console& console);
int diff_command(const Options& options, Console& console);
int ops_command(const Options& options, Console& console);
int init_command(const Options& options, Console& console);
int export_command(const Options& options, Console& console);
int completion_command(const Options& options, Console& console);
int man_command(const Options& options, Console& console);

struct OptionDef {
  std::string_view name;   ///< "--input"
  char letter = 0;         ///< 'i'
  std::string_view value;  ///< What stands for its value in the help. Empty for a switch; "a|b" for a choice.
  std::string_view help;
  void (*apply)(Options& options, std::string_view value);
  bool takes_file = false;
};

struct CommandExample {
  std::string_view purpose;
  std::string_view command;
};

enum class Operands : std::uint8_t {
  Script,           ///< One, or -e.
  ScriptAndArrays,  ///< The arrays are inputs.
  Other,            ///< The command reads Options::operands itself.
};

struct CommandDef {
  std::string_view name;
  std::string_view usage;  ///< Its operands: "SCRIPT [X.npy]".
  std::string_view summary;
  std::string_view description;
  Operands operands;
  std::vector<OptionDef> options;
  std::vector<CommandExample> examples;
  int (*run)(const Options& options, Console& console);
};

inline constexpr std::string_view kTagline =
    "summarize, check and run neural networks that are written as short scripts";

std::span<const CommandDef> commands();

/// The words of "a|b|c"; none for any other text.
std::vector<std::string_view> choices_of(std::string_view value);

}  // namespace netc
