#include "base/wording.h"

#include "base/text.h"
#include "catch.h"

namespace netc {
namespace {

TEST_CASE("a long quotation is cut between characters") {
  std::string name = "a";
  for (int i = 0; i < 100; ++i) name += "\u5E45";
  CHECK(code_quote(name) == "`" + name.substr(0, 61) + "...`");
}

TEST_CASE("a list reads as a sentence, however long it is") {
  CHECK(quoted_list({}, "or").empty());
  CHECK(quoted_list(words_of("a"), "or") == "`a`");
  CHECK(quoted_list(words_of("a b c"), "or") == "`a`, `b` or `c`");
  CHECK(quoted_list(words_of("a b c d e f g h i j k l m n"), "and").ends_with("`k`, `l` and 2 more"));
}

TEST_CASE("counts are written for people") {
  CHECK(with_commas(999) == "999");
  CHECK(with_commas(-123456) == "-123,456");
  CHECK(with_commas(1099512676352) == "1,099,512,676,352");
  CHECK(abbreviated(999) == "999");
  CHECK(abbreviated(9996) == "10.0K");
  CHECK(abbreviated(999999) == "1.00M");
  CHECK(byte_count(1536) == "1.50 KiB");
}

}  // namespace
}  // namespace netc
