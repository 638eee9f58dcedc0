#include "report/escape.h"

#include "catch.h"

namespace netc {
namespace {

constexpr std::string_view kAwkward = "<a>&|%::\"'\n,é";

TEST_CASE("users' text stays text in each format") {
  CHECK(xml_text(kAwkward) == "&#60;a&#62;&#38;|%::&#34;&#39;&#10;,é");
  CHECK(markdown_text(kAwkward) == "\\<a\\>\\&\\|%::\"' ,é");
  CHECK(mermaid_text(kAwkward) == "#60;a#62;#38;#124;#37;::#34;'\uFFFD,é");
  CHECK(annotation_text(kAwkward) == "<a>&|%25::\"'%0A,é");
  CHECK(annotation_property(kAwkward) == "<a>&|%25%3A%3A\"'%0A%2Cé");
  CHECK(line_text(kAwkward) == "<a>&|%::\"'\uFFFD,é");
}

TEST_CASE("control characters and stray bytes are replaced") {
  CHECK(xml_text("caf\xe9\x1b[2J\uFFFF") == "caf\uFFFD\uFFFD[2J\uFFFD");
  CHECK(line_text(std::string_view("a\0b", 3)) == "a\uFFFDb");
}

TEST_CASE("Markdown keeps shapes and names readable, but makes no link or emphasis") {
  CHECK(markdown_text("layer_norm [2*B, 4]") == "layer_norm [2\\*B, 4]");
  CHECK(markdown_text("![x](y) _z_ __init__ `c` @me") == "\\![x]\\(y) \\_z\\_ \\_\\_init\\_\\_ \\`c\\` \\@me");
}

}  // namespace
}  // namespace netc
