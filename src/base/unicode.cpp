#include "base/unicode.h"

#include <algorithm>
#include <bit>
#include <span>

namespace netc {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

constexpr Range kSymbols[] = {
    {0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},     {0xB8, 0xB9},       {0xBB, 0xBF},        {0xD7, 0xD7},
    {0xF7, 0xF7},     {0x37E, 0x37E},   {0x2000, 0x208F}, {0x20A0, 0x2101},   {0x2190, 0x2BFF},    {0x2E00, 0x3004},
    {0x3008, 0x3020}, {0xE000, 0xF8FF}, {0xFE10, 0xFE6F}, {0xFEFF, 0xFF0F},   {0xFF1A, 0xFF20},    {0xFF3B, 0xFF40},
    {0xFF5B, 0xFF65}, {0xFFE0, 0xFFFF}, {0x61C, 0x61C},   {0x1F000, 0x1FBFF}, {0xE0000, 0x10FFFF},
};
constexpr Range kControls[] = {{0, 0x1F}, {0x7F, 0x9F}, {0x2028, 0x202E}, {0x2066, 0x2069}, {kNotUtf8, kNotUtf8}};
constexpr Range kZeroWidth[] = {{0x300, 0x36F}, {0x200B, 0x200F}, {0x2060, 0x2064}, {0xFE00, 0xFE0F}, {0xFEFF, 0xFEFF}};
constexpr Range kWide[] = {{0x1100, 0x115F}, {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3},   {0xF900, 0xFAFF},  {0xFE30, 0xFE6F},
                           {0xFF00, 0xFF60}, {0xFFE0, 0xFFE6}, {0x1F300, 0x1FAFF}, {0x20000, 0x3FFFD}};

bool within(char32_t code, std::span<const Range> ranges) {
  return std::ranges::any_of(ranges, [&](Range range) { return range.first <= code && code <= range.last; });
}

}  // namespace

bool is_encodable(char32_t code) { return code < 0xD800 || (code > 0xDFFF && code < kNotUtf8); }

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\uFEFF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

bool is_utf16(std::string_view bytes) { return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"); }

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const int size = std::countl_one(lead);
  if (size == 0) return {lead, 1};
  constexpr Character kInvalid{kNotUtf8, 1};
  if (size == 1 || size > 4 || text.size() < static_cast<std::size_t>(size)) return kInvalid;

  char32_t code = lead & (0x7FU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xC0) != 0x80) return kInvalid;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= kSmallest[size] && is_encodable(code) ? Character{code, size} : kInvalid;
}

void append_utf8(std::string& text, char32_t code) {
  const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr char32_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLead[trailing] | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

bool is_name_character(char32_t code) {
  if (code >= 0x80) return !within(code, kSymbols);
  return code == '_' || (code >= '0' && code <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z');
}

bool is_control(char32_t code) { return within(code, kControls); }

int display_width(char32_t code) { return within(code, kZeroWidth) ? 0 : within(code, kWide) ? 2 : 1; }

}  // namespace netc
