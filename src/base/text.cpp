#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace netc {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::optional<std::vector<ShellWord>> shell_words(std::string_view line) {
  const auto is_escape = [&](size_t at, char quote) {
    if (line[at] != '\\' || at + 1 == line.size() || quote == '\'') return false;
    return quote == 0 || std::string_view("\"\\$`").find(line[at + 1]) != std::string_view::npos;
  };
  std::vector<ShellWord> words;
  size_t at = line.find_first_not_of(" \t");
  while (at < line.size() && line[at] != '#') {
    ShellWord& word = words.emplace_back(ShellWord{.begin = at});
    char quote = 0;
    for (; at < line.size() && (quote != 0 || (line[at] != ' ' && line[at] != '\t')); ++at) {
      if (quote == 0 && (line[at] == '\'' || line[at] == '"')) {
        quote = line[at];
      } else if (line[at] == quote) {
        quote = 0;
      } else {
        if (is_escape(at, quote)) ++at;
        word.text += line[at];
      }
    }
    if (quote != 0) return std::nullopt;
    word.end = at;
    at = line.find_first_not_of(" \t", at);
  }
  return words;
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

}  // namespace netc
