#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace netc {

/// The number that is the whole of `text`, in any locale. Nothing if it does not fit the type.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace netc
