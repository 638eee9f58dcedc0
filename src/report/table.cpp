#include "report/table.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "report/escape.h"

namespace netc {
namespace {

/// One node that joins thousands of tensors must not widen every other row, or the table would grow with their product.
constexpr size_t kWidestAlignedCell = 2000;

std::string three_figures(double amount, double step, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; amount >= 999.5 && unit + 1 < units.size(); ++unit) amount /= step;
  const int decimals = unit == 0 || amount >= 99.95 ? 0 : (amount >= 9.995 ? 1 : 2);
  return formatted("{:.{}f}{}", amount, decimals, units[unit]);
}

}  // namespace

std::string Table::text() const {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      if (row[column].size() <= kWidestAlignedCell) widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t padding = widths[column] - std::min(widths[column], row[column].size());
      const size_t before = column >= first_number_column ? padding : 0;
      text.append(before, ' ').append(row[column]).append(padding - before + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string Table::markdown() const {
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& cell : row) text += formatted("| {} ", markdown_text(cell));
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (size_t column = 0; column < row.size(); ++column) text += column >= first_number_column ? "| ---: " : "| --- ";
    text += "|\n";
  }
  return text;
}

/// Lines after the first are indented.
std::string wrapped(std::string_view text, size_t indent) {
  constexpr size_t kWidth = 100;
  std::string lines;
  while (text.size() > kWidth - indent) {
    const size_t space = text.rfind(' ', kWidth - indent);
    lines += formatted("{}\n{:{}}", text.substr(0, space), "", indent);
    text.remove_prefix(space + 1);
  }
  return formatted("{}{}\n", lines, text);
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
