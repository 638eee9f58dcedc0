#include "cli/cli.h"

#include <algorithm>

#include "cli/help.h"
#include "cli/parse.h"
#include "lang/spelling.h"
#include "library/internals.h"
#include "report/json.h"

namespace netc {
namespace {

const CommandDef& command_named(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &CommandDef::name);
  if (found != commands().end()) return *found;
  const auto names = words_in(commands(), &CommandDef::name);
  fail_at({}, Code::Usage, formatted("`{}` is not a command{}", name, did_you_mean(name, names)),
          "`netc --help` lists the commands");
}

int dispatch(std::span<const std::string> words, Console& console) {
  if (words.empty()) {
    console.print_error(overview_help(console.error_has_colour()));
    return 2;
  }
  if (words[0] == "--version" || words[0] == "-V") {
    console.print(version_line());
    return 0;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    const bool colour = console.output_has_colour();
    console.print(words.size() > 1 ? command_help(command_named(words[1]), colour) : overview_help(colour));
    return 0;
  }
  const CommandDef& command = command_named(words[0]);
  if (const auto options = parse_options(command, words.subspan(1))) return command.run(*options, console);
  console.print(command_help(command, console.output_has_colour()));
  return 0;
}

/// Read from the raw words, since the command line itself may be what is wrong.
bool asks_for_json(std::span<const std::string> words) {
  std::string_view format;
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    if (words[i] == "--format" && i + 1 < words.size()) format = words[i + 1];
    if (words[i].starts_with("--format=")) format = std::string_view(words[i]).substr(words[i].find('=') + 1);
  }
  return format == "json";
}

int report_failure(const ScriptFailure& failure, bool as_json, const Console& console) {
  console.report(failure.diagnostics, failure.script.get());
  try {
    if (as_json) console.print(failure_json(failure.diagnostics));
  } catch (const Failure&) {
    return 2;
  }
  return exit_status(failure.diagnostics);
}

}  // namespace

int run_cli(std::span<const std::string> words, Console& console) {
  try {
    return dispatch(words, console);
  } catch (...) {
    return report_failure(current_failure(), asks_for_json(words), console);
  }
}

int exit_status(std::span<const Diagnostic> diagnostics) {
  const auto is_misuse = [](const Diagnostic& each) { return each.code == Code::Usage || each.code == Code::Io; };
  if (std::ranges::any_of(diagnostics, is_misuse)) return 2;
  return diagnostics.empty() ? 0 : 1;
}

}  // namespace netc
