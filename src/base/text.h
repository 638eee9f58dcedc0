#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace netc {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, with its machinery compiled once instead of in every file, where it costs two seconds each.
template <class... Args>
std::string formatted(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
#if FMT_VERSION >= 100000
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#else
  return format_arguments(pattern, fmt::make_format_args(arguments...));
#endif
}

/// What `spell` gives for each item, with `separator` between them.
template <class Range, class Spell>
std::string join(const Range& items, std::string_view separator, Spell spell) {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) {
    text += formatted("{}{}", gap, spell(item));
    gap = separator;
  }
  return text;
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  return join(items, separator, [](const auto& item) -> const auto& { return item; });
}

/// The `field` of each item.
template <class Items, class Field>
std::vector<std::string_view> words_in(const Items& items, Field field) {
  std::vector<std::string_view> words;
  words.reserve(items.size());
  for (const auto& item : items) words.emplace_back(item.*field);
  return words;
}

/// "a b" -> {"a", "b"}
std::vector<std::string_view> words_of(std::string_view text);

/// Without the spaces and tabs at its ends.
std::string_view trimmed(std::string_view text);

struct ShellWord {
  std::string text;  ///< Without its quotes.
  size_t begin = 0;  ///< Its place in the line, with them.
  size_t end = 0;
};

/// Splits a line as a POSIX shell would, up to any comment, and expands nothing. Nothing if a quote is never closed.
std::optional<std::vector<ShellWord>> shell_words(std::string_view line);

/// Whether `word` is one of `words`, which spaces separate.
bool is_one_of(std::string_view word, std::string_view words);

}  // namespace netc
