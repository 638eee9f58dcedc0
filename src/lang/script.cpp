#include "lang/script.h"

#include "base/unicode.h"
#include "lang/checker.h"
#include "lang/lexer.h"
#include "lang/parser.h"

namespace netc {
namespace {

/// Appends `bytes` to `text` with "\n" between lines, up to the first byte that is not text.
void decode(std::string_view bytes, std::string& text) {
  if (bytes.size() > kMaxScriptBytes) fail(Code::Resource, "the script is larger than 1 MiB");
  if (is_utf16(bytes)) fail_at({1, 1, 0}, Code::Syntax, "the script is UTF-16 text", "save it as UTF-8");
  bytes = without_byte_order_mark(bytes);

  Span at{1, 1, 1};
  while (!bytes.empty()) {
    const Character next = first_character(bytes);
    if (next.code == 0 || next.code == kNotUtf8) {
      text += "\uFFFD";
      const unsigned byte = static_cast<unsigned char>(bytes[0]);
      const bool binary = bytes.find('\0') != std::string_view::npos;
      fail_at(at, Code::Syntax, formatted("byte 0x{:02X} is not UTF-8 text", byte),
              binary ? "this looks like a binary file, not a script" : "save the script as UTF-8");
    }
    const bool ends_line = next.code == '\n' || next.code == '\r';
    text += ends_line ? "\n" : bytes.substr(0, next.size);
    bytes.remove_prefix(bytes.starts_with("\r\n") ? 2 : next.size);
    at = ends_line ? Span{at.line + 1, 1, 1} : Span{at.line, at.column + 1, 1};
  }
}

}  // namespace

Script parse_script(std::string file, std::string_view bytes, std::span<const std::string_view> operators) {
  Script script{std::move(file)};
  DiagnosticList diagnostics;
  try {
    decode(bytes, script.text);
    auto tree = std::make_shared<SyntaxTree>();
    Tokens tokens = tokenize(tree->keep(script.text), *tree);
    script.contracts = std::move(tokens.contracts);
    tree->statements = parse(tokens.tokens, *tree, diagnostics);
    if (check(*tree, operators, diagnostics)) script.tree = std::move(tree);
  } catch (const Failure& failure) {
    diagnostics.add(failure.diagnostics.front());
  }
  script.diagnostics = diagnostics.finish(script.file);
  return script;
}

}  // namespace netc
