#include "base/unicode.h"

#include "catch.h"

namespace netc {
namespace {

TEST_CASE("every character survives encoding, and malformed UTF-8 is refused") {
  for (const char32_t code : {0x1, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xFFFF, 0x10000, 0x10FFFF}) {
    std::string text;
    append_utf8(text, code);
    CHECK(first_character(text).code == code);
    CHECK(first_character(text).size == static_cast<int>(text.size()));
  }
  for (const char* bytes : {"\x80", "\xC0\x80", "\xE2\x82", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"}) {
    CHECK(first_character(bytes).code == kNotUtf8);
  }
}

}  // namespace
}  // namespace netc
