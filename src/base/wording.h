#pragma once

// Names, lists and amounts, as messages and reports show them to people.

#include <span>
#include <string>
#include <string_view>

#include "base/index.h"

namespace netc {

/// Past about `bytes`, the rest becomes "...". No character is cut in two.
std::string shortened(std::string_view text, std::size_t bytes);

/// Text from a script, in backticks, and cut short if it is long.
std::string code_quote(std::string_view text);

/// "`a`, `b` or `c`", with "or" as the `conjunction`. A long list is cut short.
std::string quoted_list(std::span<const std::string_view> words, std::string_view conjunction);

/// "1 result", "2 results"
std::string count_of(Index count, std::string_view noun);

/// "1,234,567"
std::string with_commas(Index count);

/// "950", "1.23K", "11.7M"
std::string abbreviated(Index count);

/// "512 B", "1.50 KiB", "44.6 MiB"
std::string byte_count(double bytes);

}  // namespace netc
