#include "report/escape.h"

#include <cctype>

#include "base/text.h"
#include "base/unicode.h"

namespace netc {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

/// Valid UTF-8 in which each of `special` is spelt by `pattern`, from its code, and no other control character is left.
std::string escaped(std::string_view raw, std::string_view special, std::string_view pattern) {
  std::string text;
  while (!raw.empty()) {
    const auto [code, size] = first_character(raw);
    if (special.find(raw[0]) != std::string_view::npos) {
      const int number = static_cast<int>(code);
      text += format_arguments(pattern, fmt::make_format_args(number));
    } else {
      const bool is_text = !is_control(code) && code != 0xFFFE && code != 0xFFFF;
      text += is_text ? raw.substr(0, size) : kReplacement;
    }
    raw.remove_prefix(size);
  }
  return text;
}

}  // namespace

std::string xml_text(std::string_view text) { return escaped(text, "<>&\"'\t\n\r", "&#{};"); }

std::string markdown_text(std::string_view text) {
  // Brackets and underscores are in every shape and name, so they are left alone where they cannot be markup.
  const std::string plain = escaped(text, "\t\n\r\\`*~<>&|$#!@", "\\{:c}");
  const auto is_word = [&](size_t at) {
    return at < plain.size() && std::isalnum(static_cast<unsigned char>(plain[at]));
  };
  std::string result;
  for (size_t at = 0; at < plain.size(); ++at) {
    const char c = plain[at];
    if (c == '\t' || c == '\n' || c == '\r') {
      result.back() = ' ';
      continue;
    }
    const bool opens_link = (c == '(' || c == '[' || c == ':') && at > 0 && plain[at - 1] == ']';
    if (opens_link || (c == '_' && !(is_word(at - 1) && is_word(at + 1)))) result += '\\';
    result += c;
  }
  return result;
}

std::string mermaid_text(std::string_view text) { return escaped(text, "\"#%&<>`|\\*", "#{};"); }

std::string annotation_text(std::string_view text) { return escaped(text, "%\r\n", "%{:02X}"); }
std::string annotation_property(std::string_view text) { return escaped(text, "%\r\n:,", "%{:02X}"); }

std::string line_text(std::string_view text) { return escaped(text, "", ""); }
std::string terminal_text(std::string_view text) { return escaped(text, "\n", "\n"); }

}  // namespace netc
