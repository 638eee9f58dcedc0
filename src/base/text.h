#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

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

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) {
    text += formatted("{}{}", gap, item);
    gap = separator;
  }
  return text;
}

}  // namespace netc
