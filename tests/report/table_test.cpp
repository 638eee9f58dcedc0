#include "report/table.h"

#include "catch.h"

namespace netc {
namespace {

TEST_CASE("words are aligned left and numbers right") {
  const Table table{{{"name", "count"}, {"a", "1"}, {"longer", "22"}}, 1};
  CHECK(table.text() == "name    count\na           1\nlonger     22\n");
  CHECK(table.markdown() == "| name | count |\n| --- | ---: |\n| a | 1 |\n| longer | 22 |\n");
}

TEST_CASE("a word that is longer than a line gets one to itself") {
  const std::string word(150, 'w');
  CHECK(wrapped("a " + word + " b", 2) == "a\n  " + word + "\n  b\n");
  CHECK(wrapped(word) == word + "\n");
}

}  // namespace
}  // namespace netc
