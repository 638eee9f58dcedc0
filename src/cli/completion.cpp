// The commands' definition as a completion script for each shell.

#include "cli/commands.h"

namespace netc {
namespace {

/// The words that a command's operand can be; none if it is a path.
std::string operand_words(const CommandDef& command) {
  return command.name == "ops" ? "" : join(choices_of(command.usage), " ");
}

std::string backslashed(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

std::string bash_script() {
  std::string names;
  std::string cases;
  for (const CommandDef& command : commands()) {
    names += formatted("{} ", command.name);
    cases += formatted("    {})\n      operands='{}'\n      options='--help", command.name, operand_words(command));
    std::string values;
    for (const OptionDef& option : command.options) {
      cases += formatted(" {}", option.name);
      if (const auto choices = choices_of(option.value); !choices.empty()) {
        values += formatted("      [[ $3 == {} ]] && operands='{}'\n", option.name, join(choices, " "));
      }
    }
    cases += formatted("'\n{}      ;;\n", values);
  }
  return formatted(R"sh(_netc() {{
  local operands='{}' options='--help --version'
  ((COMP_CWORD > 1)) && case ${{COMP_WORDS[1]}} in
{}  esac
  [[ $2 == -* ]] && operands=$options
  read -r -d '' -a COMPREPLY < <(compgen -W "$operands" -- "$2")
  return 0
}}
complete -o default -F _netc netc
)sh",
                   names, cases);
}

std::string zsh_script() {
  const auto quoted = [](std::string_view text) { return backslashed(backslashed(text, "\\[]:"), "\\\"`$"); };
  std::string names;
  std::string cases;
  for (const CommandDef& command : commands()) {
    names += formatted("    \"{}:{}\"\n", command.name, quoted(command.summary));
    cases += formatted("  {})\n    _arguments \"--help[Show the help]\" \\\n", command.name);
    for (const OptionDef& option : command.options) {
      const auto choices = choices_of(option.value);
      const std::string action =
          choices.empty() ? (option.takes_file ? "_files" : " ") : "(" + join(choices, " ") + ")";
      cases += formatted("      \\*{}\"[{}]{}\" \\\n",
                         option.letter != 0 ? formatted("{{-{},{}}}", option.letter, option.name) : option.name,
                         quoted(option.help), option.value.empty() ? "" : formatted(":{}:{}", option.value, action));
    }
    const std::string words = operand_words(command);
    cases += formatted("      \"*:operand:{}\"\n    ;;\n", words.empty() ? "_files" : "(" + words + ")");
  }
  return formatted(R"sh(#compdef netc
if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                   names, cases);
}

std::string fish_script() {
  std::string script;
  for (const CommandDef& command : commands()) {
    script += formatted("complete -c netc -n __fish_use_subcommand -f -a {} -d '{}'\n", command.name,
                        backslashed(command.summary, "\\'"));
    const std::string within = formatted("complete -c netc -n '__fish_seen_subcommand_from {}'", command.name);
    if (const std::string words = operand_words(command); !words.empty()) {
      script += formatted("{} -f -a '{}'\n", within, words);
    }
    for (const OptionDef& option : command.options) {
      script += formatted("{} -l {}", within, option.name.substr(2));
      if (option.letter != 0) script += formatted(" -s {}", option.letter);
      if (!option.value.empty()) script += option.takes_file ? " -r" : " -x";
      if (const auto choices = choices_of(option.value); !choices.empty()) script += " -a '" + join(choices, " ") + "'";
      script += formatted(" -d '{}'\n", backslashed(option.help, "\\'"));
    }
  }
  return script;
}

}  // namespace

int completion_command(const Options& options, Console& console) {
  const std::string shell = join(options.operands, " ");
  if (shell == "bash") {
    console.print(bash_script());
  } else if (shell == "zsh") {
    console.print(zsh_script());
  } else if (shell == "fish") {
    console.print(fish_script());
  } else {
    fail(Code::Usage, "name one shell: bash, zsh or fish");
  }
  return 0;
}

}  // namespace netc
