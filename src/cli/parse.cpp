#include "cli/parse.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/wording.h"
#include "lang/spelling.h"

namespace netc {
namespace {

[[noreturn]] void reject(const CommandDef& command, std::string message) {
  fail_at({}, Code::Usage, std::move(message), formatted("`netc {} --help` shows how to use it", command.name));
}

[[noreturn]] void reject_option(const CommandDef& command, std::string_view word) {
  word = word.substr(0, word.find('='));
  std::vector<std::string_view> owners;
  for (const CommandDef& other : commands()) {
    if (std::ranges::count(other.options, word, &OptionDef::name) > 0) owners.push_back(other.name);
  }
  if (!owners.empty()) {
    reject(command,
           formatted("`netc {}` has no option `{}`, which is for {}", command.name, word, quoted_list(owners, "and")));
  }
  const auto names = words_in(command.options, &OptionDef::name);
  reject(command, formatted("`netc {}` has no option `{}`{}", command.name, word, did_you_mean(word, names)));
}

void apply(const CommandDef& command, const OptionDef& option, const std::string& value, Options& options) {
  const auto choices = choices_of(option.value);
  if (!choices.empty() && std::ranges::count(choices, value) == 0) {
    reject(command, formatted("{} takes {}, not `{}`", option.name, join(choices, ", "), value));
  }
  // An unset shell variable must not pass for an option that was left out.
  if (value.empty()) reject(command, formatted("{} was given an empty value", option.name));
  option.apply(options, value);
}

/// CLI11 keeps no order between options and operands, but `diff -e TEXT new.net` has one.
void place_operands(std::span<const std::string> words, Options& options) {
  const auto is_text_flag = [](const std::string& word) {
    return word.starts_with("-e") || word.starts_with("--text");
  };
  const auto first_text = std::ranges::find_if(words, is_text_flag);
  auto place = options.scripts.begin();
  for (const std::string& operand : options.operands) {
    if (place != options.scripts.end() && std::find(words.begin(), first_text, operand) == first_text) {
      place = options.scripts.end();
    }
    place = options.scripts.insert(place, {operand}) + 1;
  }
}

/// Leaves SCRIPT as the only script, and makes inputs of any arrays after it.
void take_script(const CommandDef& command, Options& options) {
  if (options.scripts.empty()) reject(command, "no script was given: name a file, - for standard input, or -e TEXT");
  const auto texts = std::ranges::count_if(options.scripts, &ScriptArgument::is_text);
  if (texts > 1) reject(command, "-e was given twice; separate statements with /");
  if (texts == 1) std::erase_if(options.scripts, [](const ScriptArgument& script) { return !script.is_text; });
  options.scripts.resize(1);
  const auto rest = std::span(options.operands).subspan(texts == 0 ? 1 : 0);
  for (const std::string& word : rest) {
    if (command.operands == Operands::Script) reject(command, formatted("unexpected `{}` after the script", word));
    options.load.inputs.push_back(word);
  }
}

}  // namespace

std::optional<Options> parse_options(const CommandDef& command, std::span<const std::string> words) {
  Options options;
  CLI::App app;
  app.allow_extras();
  std::vector<const CLI::Option*> declared;
  for (const OptionDef& option : command.options) {
    std::string names = option.letter != 0 ? formatted("-{},{}", option.letter, option.name) : std::string(option.name);
    declared.push_back(option.value.empty() ? app.add_flag(names)->disable_flag_override()
                                            : app.add_option(names)->type_name(std::string(option.value))->take_all());
  }
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    reject(command, error.what());
  }

  bool past_options = false;
  for (const std::string& word : app.remaining()) {
    if (!past_options && word == "--") {
      past_options = true;
    } else if (!past_options && word.size() > 1 && word[0] == '-') {
      reject_option(command, word);
    } else {
      options.operands.push_back(word);
    }
  }
  if (std::ranges::count(options.operands, "") > 0) reject(command, "an argument is empty");

  // In the order of the command line, which is that of ports and of rules.
  std::vector<size_t> used(declared.size());
  for (const CLI::Option* given : app.parse_order()) {
    const size_t index = std::ranges::find(declared, given) - declared.begin();
    apply(command, command.options[index], given->results()[used[index]++], options);
  }
  place_operands(words, options);
  if (options.rows && options.shard) reject(command, "--rows and --shard cannot be used together");
  if (options.min_accuracy && !options.labels) reject(command, "--min-accuracy needs --labels");
  if (options.threshold && !options.labels) reject(command, "--threshold needs --labels");
  if (!options.classes.empty() && !options.top) reject(command, "--classes needs --top");
  if (command.operands != Operands::Other) take_script(command, options);
  return options;
}

}  // namespace netc
