#include "base/wording.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"

namespace netc {
namespace {

constexpr std::size_t kLongestQuote = 60;
constexpr std::size_t kLongestList = 12;

std::string three_figures(double amount, double step, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; amount >= 999.5 && unit + 1 < units.size(); ++unit) amount /= step;
  const int decimals = unit == 0 || amount >= 99.95 ? 0 : (amount >= 9.995 ? 1 : 2);
  return formatted("{:.{}f}{}", amount, decimals, units[unit]);
}

}  // namespace

std::string shortened(std::string_view text, std::size_t bytes) {
  std::size_t size = 0;
  while (size < std::min(text.size(), bytes)) size += first_character(text.substr(size)).size;
  return formatted("{}{}", text.substr(0, size), size < text.size() ? "..." : "");
}

std::string code_quote(std::string_view text) { return "`" + shortened(text, kLongestQuote) + "`"; }

std::string quoted_list(std::span<const std::string_view> words, std::string_view conjunction) {
  if (words.size() < 2) return join(words, "", code_quote);
  const bool is_cut = words.size() > kLongestList;
  return formatted("{} {} {}", join(words.first(is_cut ? kLongestList : words.size() - 1), ", ", code_quote),
                   conjunction, is_cut ? formatted("{} more", words.size() - kLongestList) : code_quote(words.back()));
}

std::string count_of(Index count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string with_commas(Index count) {
  std::string digits = std::to_string(count);
  for (Index at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string abbreviated(Index count) {
  constexpr std::string_view kUnits[] = {"", "K", "M", "G", "T", "P", "E"};
  return three_figures(static_cast<double>(count), 1000, kUnits);
}

std::string byte_count(double bytes) {
  constexpr std::string_view kUnits[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  return three_figures(bytes, 1024, kUnits);
}

}  // namespace netc
