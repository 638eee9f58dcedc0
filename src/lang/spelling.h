#pragma once

// Words in messages: quoting them, listing them, and guessing what was meant.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"

namespace netc {

/// The candidate that `word` most likely misspells, or nothing if none is close.
std::string_view closest(std::string_view word, std::span<const std::string_view> candidates);

/// "; did you mean `relu`?", or nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// The same for an operator or one of its arguments. It also knows what PyTorch and Keras call them.
std::string did_you_mean_in_catalogue(std::string_view word, std::span<const std::string_view> candidates);

/// Text from a script, in backticks, and cut short if it is long.
std::string code_quote(std::string_view text);

/// "`a`, `b` or `c`", with "or" as the `conjunction`. A long list is cut short.
std::string quoted_list(std::span<const std::string_view> words, std::string_view conjunction);

/// "1 result", "2 results"
std::string count_of(Index count, std::string_view noun);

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

/// Whether `word` is one of `words`, which spaces separate.
bool is_one_of(std::string_view word, std::string_view words);

}  // namespace netc
