#include "report/check.h"

#include <algorithm>

#include "base/wording.h"
#include "report/colour.h"
#include "report/escape.h"

namespace netc {
namespace {

/// "m.net:2:1: unknown operator", then a line for each note.
std::string full_message(const CheckedScript& script, const Diagnostic& diagnostic) {
  std::string text = diagnostic.file.empty() ? script.path : diagnostic.file;
  if (diagnostic.span.line > 0) text += formatted(":{}:{}", diagnostic.span.line, diagnostic.span.column);
  text += ": " + diagnostic.message;
  for (const Note& note : diagnostic.notes) {
    text += formatted("\n{}: {}{}", note.is_help ? "help" : "note", note.message,
                      note.span.line > 0 ? formatted(" (line {})", note.span.line) : "");
  }
  return text;
}

}  // namespace

Index count_failed(std::span<const CheckedScript> scripts) {
  return std::ssize(scripts) - std::ranges::count_if(scripts, &CheckedScript::passed);
}

std::string check_line(const CheckedScript& script, bool colour) {
  std::string line =
      script.passed() ? painted("ok  ", style::kGreen, colour) : painted("FAIL", style::kBoldRed, colour);
  line += "  " + line_text(script.path);
  if (script.costs) {
    line += formatted("  {}, {} parameters, {} MACs", count_of(script.nodes, "node"),
                      with_commas(script.costs->parameters), with_commas(script.costs->macs));
  }
  if (script.passed() && !script.weights.empty()) line += formatted(", fits {}", line_text(script.weights));
  if (script.lacks_weights) line += ", no weights file to check";
  return line + "\n";
}

std::string check_tally(std::span<const CheckedScript> scripts) {
  const Index failed = count_failed(scripts);
  const Index unchecked = std::ranges::count_if(scripts, &CheckedScript::lacks_weights);
  return formatted("{}: {} passed, {} failed{}\n", count_of(std::ssize(scripts), "script"),
                   std::ssize(scripts) - failed, failed,
                   unchecked > 0 ? formatted("; {} had no weights file to check", unchecked) : "");
}

std::string check_annotations(std::span<const CheckedScript> scripts) {
  std::string text;
  for (const CheckedScript& script : scripts) {
    // GitHub matches the path as the repository spells it.
    const std::string file = annotation_property(script.path.substr(script.path.starts_with("./") ? 2 : 0));
    for (const Diagnostic& diagnostic : script.diagnostics) {
      const auto [line, column, length] = diagnostic.span;
      const std::string place =
          line > 0 ? formatted(",line={},col={},endColumn={}", line, column, column + std::max(length, 1) - 1) : "";
      text += formatted("::error file={}{},title=netc {}::{}\n", file, place, name_of(diagnostic.code),
                        annotation_text(full_message(script, diagnostic)));
    }
  }
  return text + check_tally(scripts);
}

std::string check_junit(std::span<const CheckedScript> scripts) {
  std::string text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  const std::string counts = formatted(R"(tests="{}" failures="{}" errors="0")", scripts.size(), count_failed(scripts));
  text += formatted("<testsuites {0}>\n  <testsuite name=\"netc check\" {0}>\n", counts);
  for (const CheckedScript& script : scripts) {
    text += formatted(R"(    <testcase classname="netc" name="{0}" file="{0}")", xml_text(script.path));
    if (script.passed()) {
      text += script.lacks_weights ? "><system-out>no weights file to check</system-out></testcase>\n" : "/>\n";
      continue;
    }
    // Most readers show only a case's first failure, so that one holds them all.
    const Diagnostic& first = script.diagnostics.front();
    text += formatted(">\n      <failure type=\"{}\" message=\"{}\">", name_of(first.code), xml_text(first.message));
    for (const Diagnostic& diagnostic : script.diagnostics) text += xml_text(full_message(script, diagnostic)) + "\n";
    text += "</failure>\n    </testcase>\n";
  }
  return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace netc
