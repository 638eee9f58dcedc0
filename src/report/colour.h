#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace netc {

/// Each is a terminal's code for it.
namespace style {
constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kBoldRed = "1;31";
constexpr std::string_view kBoldGreen = "1;32";
constexpr std::string_view kBoldBlue = "1;34";
constexpr std::string_view kBoldCyan = "1;36";
}  // namespace style

inline std::string painted(std::string_view text, std::string_view style_code, bool colour) {
  return colour ? formatted("\x1b[{}m{}\x1b[0m", style_code, text) : std::string(text);
}

}  // namespace netc
