#include "cli/help.h"

#include "report/colour.h"
#include "report/table.h"

namespace netc {
namespace {

constexpr size_t kHelpColumn = 30;

std::string heading(std::string_view text, bool colour) { return painted(text, style::kBold, colour); }

std::string option_line(std::string_view label, std::string_view help) {
  const std::string gap = label.size() + 4 > kHelpColumn ? "\n" + std::string(kHelpColumn, ' ')
                                                         : std::string(kHelpColumn - 2 - label.size(), ' ');
  return formatted("  {}{}{}", label, gap, wrapped(help, kHelpColumn));
}

}  // namespace

std::string label_of(const OptionDef& option) {
  return formatted("{}{}{}{}", option.letter != 0 ? formatted("-{}, ", option.letter) : "", option.name,
                   option.value.empty() ? "" : " ", option.value);
}

std::string usage_of(const CommandDef& command) {
  return formatted("netc {}{}{}{}", command.name, command.usage.empty() ? "" : " ", command.usage,
                   command.options.empty() ? "" : " [OPTIONS]");
}

std::string version_line() { return formatted("netc {} ({})\n", version(), instruction_sets().front()); }

std::string overview_help(bool colour) {
  std::string text = formatted("netc: {}\n\n{} netc COMMAND [OPTIONS]\n\n{}\n", kTagline, heading("Usage:", colour),
                               heading("Commands:", colour));
  for (const CommandDef& command : commands()) text += formatted("  {:<12}{}\n", command.name, command.summary);
  text += formatted("\n{}\n", heading("Options:", colour));
  text += "  -h, --help     Show this; `netc COMMAND --help` has a command's options and examples\n";
  text += "  -V, --version  Show the version, and the instruction set chosen for this CPU\n";
  text += formatted("\n{}\n", heading("Examples:", colour));
  for (const CommandDef& command : commands().first(2)) text += formatted("  {}\n", command.examples[0].command);
  return formatted("{}\n{}\n{}", text, wrapped(kScripts), wrapped(formatted("The exit status is {}", kExitStatus)));
}

std::string command_help(const CommandDef& command, bool colour) {
  std::string text = wrapped(formatted("{}. {}", command.summary, command.description));
  text += formatted("\n{} {}\n\n{}\n", heading("Usage:", colour), usage_of(command), heading("Options:", colour));
  for (const OptionDef& option : command.options) {
    text += option_line((option.letter != 0 ? "" : "    ") + label_of(option), option.help);
  }
  text += option_line("-h, --help", "Show this help");
  text += formatted("\n{}\n", heading("Examples:", colour));
  for (const CommandExample& example : command.examples) {
    text += formatted("  # {}\n  {}\n", example.purpose, example.command);
  }
  return command.operands == Operands::Other ? text : formatted("{}\n{}", text, wrapped(kScripts));
}

}  // namespace netc
