// The commands' definition as a manual page.

#include "cli/help.h"

namespace netc {
namespace {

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

int man_command(const Options& /*options*/, Console& console) {
  std::string page = formatted(
      ".TH NETC 1 \"\" \"netc {}\" \"User Commands\"\n.SH NAME\nnetc \\- {}\n.SH SYNOPSIS\n.nf\n", version(), kTagline);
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
