#include "cli/values.h"

#include <algorithm>
#include <cmath>

#include "base/diagnostic.h"
#include "base/number.h"

namespace netc {

Index parse_whole(std::string_view option, std::string_view text, Index least, Index most) {
  const auto number = parse_number<Index>(text);
  if (!number || *number < least || *number > most) {
    fail(Code::Usage, "{} takes a whole number from {} to {}, not `{}`", option, least, most, text);
  }
  return *number;
}

double parse_real(std::string_view option, std::string_view text, double most) {
  const auto number = parse_number<double>(text);
  if (!number || !std::isfinite(*number) || *number < 0 || *number > most) {
    fail(Code::Usage, "{} takes a number {}, not `{}`", option,
         std::isinf(most) ? "that is 0 or more" : formatted("from 0 to {}", most), text);
  }
  return *number;
}

Index parse_budget(std::string_view option, std::string_view text) {
  std::string digits(text);
  // A comma counts only between groups of three: "1,5M" may mean 1.5M.
  for (size_t end = digits.find_last_of("0123456789") + 1; end > 4 && digits[end - 4] == ','; end -= 4) {
    digits.erase(end - 4, 1);
  }
  if (const size_t unit = std::string_view("KkMmGgTt").find(digits.empty() ? ' ' : digits.back());
      unit != std::string_view::npos) {
    digits.pop_back();
    digits += formatted("e{}", 3 * (unit / 2 + 1));  // Scaled in decimal, so that 8.2M is exact.
  }
  const auto count = parse_number<double>(digits);
  if (!count || !std::isfinite(*count) || *count < 0 || *count > 9e18) {
    fail(Code::Usage, "{} takes a count such as 5000, 250K or 1.5M, not `{}`", option, text);
  }
  return static_cast<Index>(*count);
}

std::uint64_t parse_seed(std::string_view text) {
  const auto seed = parse_number<std::uint64_t>(text);
  if (!seed) fail(Code::Usage, "--seed takes a whole number that is 0 or more, not `{}`", text);
  return *seed;
}

float parse_threshold(std::string_view text) {
  const auto threshold = parse_number<float>(text);
  if (!threshold || !std::isfinite(*threshold)) fail(Code::Usage, "--threshold takes a number, not `{}`", text);
  return *threshold;
}

TopRequest parse_top(std::string_view text) {
  const auto [output, count] = split_name(text);
  return {output, parse_whole("--top", count, 1, kMaxExtent)};
}

RowRange parse_rows(std::string_view text) {
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    const auto begin = colon == 0 ? 0 : parse_number<Index>(text.substr(0, colon));
    const auto end = parse_number<Index>(text.substr(colon + 1));
    if (begin && *begin >= 0 && (end ? *end >= *begin : colon + 1 == text.size())) return {*begin, end};
  }
  fail(Code::Usage, "--rows takes A:B with 0 <= A <= B, as in 100:200, not `{}`", text);
}

Shard parse_shard(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    const auto index = parse_number<Index>(text.substr(0, slash));
    const auto count = parse_number<Index>(text.substr(slash + 1));
    if (index && count && *index >= 0 && *index < *count) return {*index, *count};
  }
  fail(Code::Usage, "--shard takes K/N with 0 <= K < N, as in 0/4, not `{}`", text);
}

Format parse_format(std::string_view text) {
  return static_cast<Format>(std::ranges::find(kFormatNames, text) - kFormatNames.begin());
}

}  // namespace netc
