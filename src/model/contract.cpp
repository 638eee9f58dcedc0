#include "model/contract.h"

#include <algorithm>

namespace netc {
namespace {

struct Word {
  std::string text;
  Span span;
};

/// Splits as a POSIX shell would, without expanding anything.
std::vector<Word> shell_words(const ContractComment& comment) {
  const std::string& text = comment.text;
  std::vector<Word> words;
  size_t at = 0;
  while ((at = text.find_first_not_of(" \t", at)) != std::string::npos && text[at] != '#') {
    const size_t start = at;
    std::string word;
    char quote = 0;
    for (; at < text.size() && (quote != 0 || (text[at] != ' ' && text[at] != '\t')); ++at) {
      const char c = text[at];
      if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
        quote = c == quote ? '\0' : c;
      } else {
        word += c == '\\' && quote == 0 && at + 1 < text.size() ? text[++at] : c;
      }
    }
    if (quote != 0) fail(Code::Schema, "a quote in the `# netc:` comment is never closed");
    const Span span{comment.span.line, comment.span.column + static_cast<int>(start), static_cast<int>(at - start)};
    words.push_back({std::move(word), span});
  }
  return words;
}

void apply(std::string_view option, const Word& value, PortFlags& flags) {
  if (option == "--dtype") return flags.set_dtype(value.text);
  if (option == "--size") return flags.add_size(value.text);
  const Side side = option == "--input" || option == "-i" ? Side::Input : Side::Output;
  flags.add_port(side, value.text);
  PortFlag& port = (side == Side::Input ? flags.inputs : flags.outputs).back();
  if (!port.file.empty()) fail(Code::Schema, "a `# netc:` comment holds shapes, never a path such as `{}`", port.file);
  port.span = value.span;
}

/// `at` follows the word being read, for the caller's message.
void parse_comment(const ContractComment& comment, PortFlags& flags, Span& at) {
  const std::vector<Word> words = shell_words(comment);
  for (size_t i = 0; i < words.size(); ++i) {
    at = words[i].span;
    const std::string& word = words[i].text;
    const bool is_long = word.starts_with("--");
    const std::string option = word.substr(0, is_long ? word.find('=') : 2);
    constexpr std::string_view kOptions[] = {"--input", "-i", "--output", "-o", "--dtype", "--size"};
    if (std::ranges::count(kOptions, option) == 0) {
      fail(Code::Schema, "a `# netc:` comment takes --input, --output, --dtype and --size, not `{}`", word);
    }
    const bool is_joined = word.size() > option.size();
    if (!is_joined && ++i == words.size()) fail(Code::Schema, "{} needs a value", option);
    at = words[i].span;
    apply(option, is_joined ? Word{word.substr(option.size() + (is_long ? 1 : 0)), at} : words[i], flags);
  }
}

}  // namespace

PortFlags parse_contract(const Script& script) {
  PortFlags flags;
  for (const ContractComment& comment : script.contracts) {
    Span at = comment.span;
    try {
      parse_comment(comment, flags, at);
    } catch (Failure& failure) {
      Diagnostic& mistake = failure.diagnostics.front();
      mistake = {Code::Schema, mistake.message, script.file, at};
      throw;
    }
  }
  return flags;
}

}  // namespace netc
