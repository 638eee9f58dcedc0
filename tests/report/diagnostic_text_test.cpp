#include "report/diagnostic_text.h"

#include <vector>

#include "catch.h"

namespace netc {
namespace {

std::string rendered(const Diagnostic& diagnostic, std::string text, bool colour = false) {
  const Script script{"m.net", std::move(text)};
  return diagnostics_text({&diagnostic, 1}, &script, colour);
}

TEST_CASE("a caret lines up under tabs and wide characters") {
  Diagnostic error{Code::Name, "wrong", "m.net", {2, 6, 3}};
  error.note("why", {1, 1, 2}).help("how");
  CHECK(rendered(error, "ab\n\t\u5E45 = bad()\n") ==
        "error[E_NAME]: wrong\n"
        " --> m.net:2:6\n"
        "  |\n"
        "2 |     \u5E45 = bad()\n"
        "  |          ^^^\n"
        "  |\n"
        "1 | ab\n"
        "  | -- why\n"
        "  = help: how\n");
}

TEST_CASE("of a long line, only the part around the caret is shown") {
  const std::string text =
      rendered({Code::Name, "wrong", "m.net", {1, 5001, 3}}, std::string(5000, 'a') + "bad" + std::string(5000, 'z'));
  CHECK(text.size() < 250);
  CHECK(text.find("1 | ..." + std::string(33, 'a') + "badz") != std::string::npos);
  CHECK(text.find("  | " + std::string(36, ' ') + "^^^\n") != std::string::npos);
}

TEST_CASE("only colour that was asked for reaches the terminal") {
  const Diagnostic error{Code::Syntax, "a \x1b[2J \xff", "m.net", {1, 1, 1}};
  CHECK(rendered(error, "\x1b[2J").find_first_of("\x1b\xff") == std::string::npos);
  CHECK(rendered(error, "a", true).starts_with("\x1b[1;31merror[E_SYNTAX]\x1b[0m"));
}

TEST_CASE("any number of diagnostics fits in 20 kB") {
  Diagnostic error{Code::Weights, std::string(100000, 'a'), "w.pt"};
  for (int i = 0; i < 1000; ++i) error.note(std::string(100, 'b'));
  const std::string text = diagnostics_text(std::vector(10, error), nullptr, true);
  CHECK(text.size() < 20000);
  CHECK(text.ends_with("and 8 more\n"));
}

}  // namespace
}  // namespace netc
