#pragma once

#include <string>
#include <string_view>

namespace netc {

/// Stands for a byte that starts no valid sequence.
constexpr char32_t kNotUtf8 = 0x110000;

struct Character {
  char32_t code;
  int size;  ///< In bytes, and at least 1.
};

/// Whether UTF-8 can hold it: it is in range, and not half of a UTF-16 pair.
bool is_encodable(char32_t code);
std::string_view without_byte_order_mark(std::string_view text);
/// By its byte-order mark.
bool is_utf16(std::string_view bytes);

/// `text` is not empty.
Character first_character(std::string_view text);
void append_utf8(std::string& text, char32_t code);

/// Whether it may be part of a name. Outside ASCII, anything but the blocks of punctuation and symbols may.
bool is_name_character(char32_t code);
/// Whether a terminal would act on it, or reorder the text around it, instead of showing it.
bool is_control(char32_t code);
/// How many columns of a terminal it takes.
int display_width(char32_t code);

}  // namespace netc
