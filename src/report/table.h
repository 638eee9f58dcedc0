#pragma once

// Laying out text in columns and lines.

#include <string>
#include <string_view>
#include <vector>

namespace netc {

struct Table {
  std::vector<std::vector<std::string>> rows;  ///< The first holds the headings.
  size_t first_number_column = -1;             ///< It and those after it are aligned right.

  /// Two spaces between columns, and none at the end of a line.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string markdown() const;
};

/// One paragraph in lines of at most 100 columns, each but the first indented.
std::string wrapped(std::string_view text, size_t indent = 0);

}  // namespace netc
