#include <string>
#include <utility>
#include <vector>

#include "catch.h"
#include "lang/literals.h"
#include "lang/script.h"
#include "lang/syntax.h"

namespace netc {
namespace {

Script parsed(std::string_view text) {
  static constexpr std::string_view kOperators[] = {"linear", "relu", "split", "gelu"};
  return parse_script("m.net", text, kOperators);
}

/// The callee of each statement, with a block's in braces.
std::string outline(const std::vector<Statement>& statements) {
  return join(statements, " ", [](const Statement& s) {
    return s.body.empty() ? std::string(s.value.text) : "{" + outline(s.body) + "}";
  });
}

std::string places(std::string_view text) {
  return join(parsed(text).diagnostics, ", ", [](const Diagnostic& each) {
    return formatted("{} {}:{}", name_of(each.code), each.span.line, each.span.column);
  });
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST_CASE("a script means the same however an editor saves it") {
  const std::string text =
      GENERATE("linear(4)\nfor _ in range(2):\n    relu()\n    gelu()\nrelu()\n",
               "\uFEFFlinear(4)\r\nfor _ in range(2):\r\n\trelu()\r\n\r\n\tgelu()\r\nrelu()",
               "linear(4)\rfor _ in range(2):\r relu()\r gelu()\rrelu()\r",
               "  linear(4)\n  for _ in range(2):\n    relu()  \n \t\n    gelu()\n  relu()",
               "linear(\n4,  # \u201Cwide\u201D ( ' \u2028 relu()\n)\nfor _ in range(2): relu(); gelu();\n\frelu()",
               "/ linear(4) /\nfor _ in range(2):\n  / relu()/gelu() /\n/\n/ relu()",
               "linear \\\n (4)\nfor _ in (1, 2,):\n    (relu())\n  # aside\n    gelu()\nrelu() # no newline");
  CAPTURE(text);
  const Script script = parsed(text);
  REQUIRE(script.diagnostics.empty());
  CHECK(outline(script.tree->statements) == "linear {relu gelu} relu");
}

TEST_CASE("numbers are spelt as in Python") {
  const auto [spelling, value] = GENERATE(table<std::string, double>({{"0x_1F", 31},
                                                                      {"0O17", 15},
                                                                      {"0b101", 5},
                                                                      {"1_000", 1000},
                                                                      {"00", 0},
                                                                      {"01.5", 1.5},
                                                                      {"2.", 2},
                                                                      {".5e+1", 5},
                                                                      {"1e-999", 0},
                                                                      {"- (3)", -3},
                                                                      {"18446744073709551616", 0x1p64}}));
  CAPTURE(spelling);
  const Script script = parsed("relu(" + spelling + ")");
  REQUIRE(script.tree);
  CHECK(script.tree->statements[0].value.items[0].real == value);
}

TEST_CASE("strings are spelt as in Python") {
  const auto [spelling, value] = GENERATE(table<std::string, std::string>({{R"('a' "b")", "ab"},
                                                                           {R"(r"\n")", "\\n"},
                                                                           {"'''a'\nb'''", "a'\nb"},
                                                                           {R"("\x41\101\u00e9\t\q")", "AA\u00e9\t\\q"},
                                                                           {"'# netc: /'", "# netc: /"}}));
  const Script script = parsed("relu(" + spelling + ")");
  REQUIRE(script.tree);
  CHECK(script.tree->statements[0].value.items[0].text == value);
  CHECK(script.contracts.empty());
  CHECK(parsed("relu(" + string_literal(value) + ")").tree->statements[0].value.items[0].text == value);
}

TEST_CASE("what is not in the language is one error, on its line") {
  const std::string line = GENERATE(
      "relu", "7", "'doc'", "relu(", "relu())", "relu(]", "relu() relu()", "relu();;relu()", "  relu()", "relu(1,,)",
      "relu(a=1, 2)", "relu(a=1, a=1)", "relu(06)", "relu(1__0)", "relu(1_)", "relu(0x)", "relu(2j)", "relu(1e999)",
      "relu(1 / 2)", "relu(--1)", "relu(-True)", "relu(*x)", "relu('a)", "relu(b'a')", "relu(f'a')", "relu('\\x4')",
      "relu({1: 2})", "relu([relu()])", "relu((x,))", "relu(_)", "relu(x.data)", "relu()()", "h = 3", "h = [x]",
      "K = (1, 2)", "a = b = relu()", "a, a = split()", "(a, b), c = split()", "__h = relu()", "range = relu()",
      "in = relu()", "return x", "import torch", "for i in range(2): relu()", "for _ in range(0): relu()",
      "for _ in [1]: relu()", "for w in (x,): relu()", "for _ in range(2): h = x", "def f(): f()", "def f(): h = x",
      "def f(a, a): relu()", "def f(*a): relu()", "relu(init={'w': zeros()})", "relu(init={'w': normal(0, 1)})",
      "nn.ReLU()", "relu(\u00A01)");
  CAPTURE(line);
  const Script script = parsed("relu()\n" + line + "\nrelu()\n");
  REQUIRE(script.diagnostics.size() == 1);
  CHECK(script.diagnostics[0].code == Code::Syntax);
  CHECK(script.diagnostics[0].span.line == 2);
}

TEST_CASE("names keep one meaning") {
  CHECK(places("relu = gelu()") == "E_NAME 1:1");
  CHECK(places("def f(): relu()\ndef f(): relu()") == "E_NAME 2:5");
  CHECK(places("W = 1\nW = 2") == "E_BINDING 2:1");
  CHECK(places("W = 1\ndef f(W): relu()") == "E_BINDING 2:7");
  CHECK(places("H = relu()\nH = relu(H)\ngr\u00F6\u00DFe = H").empty());
}

TEST_CASE("the parser recovers, and one mistake causes no other") {
  CHECK(places("linear(8 8)\nrelu(\nrleu()\nrelu") == "E_SYNTAX 1:10, E_SYNTAX 2:5, E_SYNTAX 3:1, E_SYNTAX 4:1");
  CHECK(places("def f(a b):\n  relu()\nf()") == "E_SYNTAX 1:9");
  CHECK(places("N = $\nfor _ in range(N):\n  relu(1 2)") == "E_SYNTAX 1:5, E_SYNTAX 3:10");
  CHECK(places("if x:\n  relu()\nelse:\n  gelu()") == "E_SYNTAX 1:1");
  CHECK(places("for _ in range(2):\n\trelu()\n        relu()") == "E_SYNTAX 3:9");
}

TEST_CASE("a mistake in a call of several lines is on the line to mend") {
  CHECK(places("linear(\n  8\n  bias=False,\n)") == "E_SYNTAX 2:4");
  CHECK(places("linear(\n  8,\n  name='fc)\nrelu()") == "E_SYNTAX 3:8");
  CHECK(places("linear(\n  8,\n  a=[3, 3),\n  b=1,\n)") == "E_SYNTAX 3:10");
  CHECK(places("linear(\n  8,\nrelu()") == "E_SYNTAX 1:7");
  CHECK(places("@layer\nrelu()") == "E_SYNTAX 1:1");
  CHECK(places("@a\n@b(1)\ndef f(): relu()").empty());
}

TEST_CASE("a number's size, and not its spelling, decides whether it fits") {
  const std::string zeros(400, '0');
  CHECK(places("relu(1" + zeros + "e-1)") == "E_SYNTAX 1:6");
  CHECK(places("relu(0." + zeros + "1)").empty());
}

TEST_CASE("a long line of calls of a later macro is checked in one pass") {
  CHECK(places(repeated("f();", 100000) + "$\ndef f(): relu()") == "E_SYNTAX 1:400001");
}

TEST_CASE("columns count characters") {
  CHECK(places("\uFEFFrelu() / rleu()") == "E_SYNTAX 1:10");
  CHECK(places("\u5E45 = relu() / rleu()") == "E_SYNTAX 1:14");
}

TEST_CASE("text that only looks right is named") {
  const auto message = [](std::string_view text) { return parsed(text).diagnostics.at(0).message; };
  CHECK(message("gelu(\u201Ctanh\u201D)").find("smart quote") != std::string::npos);
  CHECK(message("relu(\u22121)").find("dash") != std::string::npos);
  CHECK(message("relu\uFF08)").find("full-width") != std::string::npos);
  CHECK(message("relu\u200B()").find("invisible") != std::string::npos);
  CHECK(message("\xFF\xFEr").find("UTF-16") != std::string::npos);
  CHECK(places("relu()\n# gr\xF6\xDF") == "E_SYNTAX 2:5");
  CHECK(places(std::string_view("relu()\n\0", 8)) == "E_SYNTAX 2:1");
}

TEST_CASE("a contract comment keeps its text and place") {
  const Script script = parsed("# A model.\n#netc: -i B,3\nrelu(");
  REQUIRE(script.contracts.size() == 1);
  CHECK(script.contracts[0].text == " -i B,3");
  CHECK(script.contracts[0].span.line == 2);
  CHECK(script.contracts[0].span.column == 7);
}

TEST_CASE("limits hold exactly") {
  const auto brackets = [](int depth) { return repeated("relu(", depth) + repeated(")", depth); };
  CHECK(places(brackets(100)).empty());
  CHECK(places(brackets(101)) == "E_RESOURCE 1:505");

  const auto loops = [](int depth) {
    std::string text;
    for (int i = 0; i < depth; ++i) text += repeated(" ", i) + "for _ in range(1):\n";
    return text + repeated(" ", depth) + "relu()";
  };
  CHECK(places(loops(16)).empty());
  CHECK(places(loops(17)) == "E_RESOURCE 17:17");

  CHECK(places(std::string(kMaxScriptBytes, '#')).empty());
  CHECK(places(std::string(kMaxScriptBytes + 1, '#')) == "E_RESOURCE 0:0");
}

TEST_CASE("a flood of errors is cut short") {
  const Script script = parsed(repeated("rleu()\n", 5000));
  CHECK(script.diagnostics.size() == 25);
  CHECK(script.diagnostics.back().notes.back().message == "there are more errors than these");
}

}  // namespace
}  // namespace netc
