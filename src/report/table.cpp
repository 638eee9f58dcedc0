#include "report/table.h"

#include <algorithm>

#include "base/text.h"
#include "report/escape.h"

namespace netc {
namespace {

/// One node that joins thousands of tensors must not widen every other row, or the table would grow with their product.
constexpr size_t kWidestAlignedCell = 2000;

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

std::string wrapped(std::string_view text, size_t indent) {
  constexpr size_t kWidth = 100;
  std::string lines;
  while (text.size() > kWidth - indent) {
    size_t space = text.rfind(' ', kWidth - indent);
    if (space == std::string_view::npos) space = text.find(' ');  // A word that is longer than a line.
    if (space == std::string_view::npos) break;
    lines += formatted("{}\n{:{}}", text.substr(0, space), "", indent);
    text.remove_prefix(space + 1);
  }
  return formatted("{}{}\n", lines, text);
}

}  // namespace netc
