#pragma once

#include <string>
#include <vector>

#include "base/index.h"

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

/// "1,234,567"
std::string with_commas(Index count);

/// "950", "1.23K", "11.7M"
std::string abbreviated(Index count);

/// "512 B", "1.50 KiB", "44.6 MiB"
std::string byte_count(double bytes);

}  // namespace netc
