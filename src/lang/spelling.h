#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace netc {

/// The candidate that `word` most likely misspells, or nothing if none is close.
std::string_view closest(std::string_view word, std::span<const std::string_view> candidates);

/// "; did you mean `relu`?", or nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// "a b" -> {"a", "b"}
std::vector<std::string_view> words_of(std::string_view text);

}  // namespace netc
