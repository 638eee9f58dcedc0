// The commands' definition as --help and as a manual page.

#include "cli/help.h"

#include "engine/engine.h"
#include "report/table.h"

namespace netc {
namespace {

constexpr std::string_view kScripts =
    "SCRIPT is a file, - for standard input, or -e TEXT. Each port's shape comes from the flags, else from a comment "
    "such as `# netc: --input B,32 --output B,10`, else from the JSON sidecar beside the script.";
constexpr std::string_view kExitStatus =
    "0 on success; 1 if a script, a data file or a check is at fault; 2 if the command line is wrong, or a file cannot "
    "be opened or written.";

constexpr size_t kHelpColumn = 30;

std::string heading(std::string_view text, bool colour) {
  return colour ? formatted("\x1b[1m{}\x1b[0m", text) : std::string(text);
}

std::string option_line(std::string_view label, std::string_view help) {
  const std::string gap = label.size() + 4 > kHelpColumn ? "\n" + std::string(kHelpColumn, ' ')
                                                         : std::string(kHelpColumn - 2 - label.size(), ' ');
  return formatted("  {}{}{}", label, gap, wrapped(help, kHelpColumn));
}

std::string label_of(const OptionDef& option) {
  return formatted("{}{}{}{}", option.letter != 0 ? formatted("-{}, ", option.letter) : "", option.name,
                   option.value.empty() ? "" : " ", option.value);
}

std::string usage_of(const CommandDef& command) {
  return formatted("netc {}{}{}{}", command.name, command.usage.empty() ? "" : " ", command.usage,
                   command.options.empty() ? "" : " [OPTIONS]");
}

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

}  // namespace

std::string version_line() { return formatted("netc {} ({})\n", NETC_VERSION, available_isas().front()); }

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

int man_command(const Options& /*options*/, Console& console) {
  std::string page =
      formatted(".TH NETC 1 \"\" \"netc {}\" \"User Commands\"\n.SH NAME\nnetc \\- {}\n.SH SYNOPSIS\n.nf\n",
                NETC_VERSION, kTagline);
  for (const CommandDef& command : commands()) page += roff(usage_of(command)) + "\n";
  page += formatted("netc \\-\\-help | \\-\\-version\n.fi\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n", roff(kScripts));
  for (const CommandDef& command : commands()) {
    page += formatted(".SS {}\n{}. {}\n", roff(usage_of(command)), command.summary, roff(command.description));
    for (const OptionDef& option : command.options) {
      page += formatted(".TP\n.B {}\n{}.\n", roff(label_of(option)), roff(option.help));
    }
    for (const CommandExample& example : command.examples) {
      page += formatted(".PP\n{}:\n.RS\n.EX\n{}\n.EE\n.RE\n", example.purpose, roff(example.command));
    }
  }
  page += formatted(".SH EXIT STATUS\n{}\n", kExitStatus);
  page += ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf it is set and not empty, netc uses no colour.\n";
  page += ".TP\n.B HF_HUB_CACHE, HF_HOME\nWhere pretrained() finds the local Hugging Face cache.\n";
  console.print(page);
  return 0;
}

}  // namespace netc
