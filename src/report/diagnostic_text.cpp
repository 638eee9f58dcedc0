#include "report/diagnostic_text.h"

#include <algorithm>
#include <utility>

#include "base/unicode.h"
#include "base/wording.h"
#include "report/colour.h"
#include "report/escape.h"

namespace netc {
namespace {

constexpr std::size_t kMaxBytes = 19000;
constexpr std::size_t kMaxMessageBytes = 8000;
constexpr int kExcerptCharacters = 100;  // Of a longer line, this many around the caret are shown.

std::string harmless(std::string_view text) { return terminal_text(shortened(text, kMaxMessageBytes)); }

std::u32string line_of(std::string_view text, int number) {
  for (; number > 1; --number) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  std::u32string line;
  for (text = text.substr(0, text.find('\n')); !text.empty(); text.remove_prefix(first_character(text).size)) {
    line += first_character(text).code;
  }
  return line;
}

class Renderer {
 public:
  Renderer(const Diagnostic& diagnostic, const Script* script, bool colour)
      : diagnostic_(diagnostic),
        script_(script != nullptr && script->file == diagnostic.file ? script : nullptr),
        colour_(colour) {
    int last_line = diagnostic.span.line;
    for (const Note& note : diagnostic.notes) last_line = std::max(last_line, note.span.line);
    gutter_.assign(formatted("{}", last_line).size(), ' ');
  }

  std::string text() {
    std::string result = paint(style::kBoldRed, formatted("error[{}]", name_of(diagnostic_.code))) +
                         paint(style::kBold, ": " + harmless(diagnostic_.message)) + "\n";
    const Span& span = diagnostic_.span;
    if (!diagnostic_.file.empty()) {
      const std::string place = span.line > 0 ? formatted(":{}:{}", span.line, span.column) : "";
      result += formatted("{}{} {}{}\n", gutter_, paint(style::kBoldBlue, "-->"),
                          line_text(shortened(diagnostic_.file, kMaxMessageBytes)), place);
    }
    if (shows(span)) result += excerpt(span, '^', style::kBoldRed, "");
    for (const Note& note : diagnostic_.notes) {
      if (result.size() > kMaxMessageBytes) return result + gutter_ + " ...\n";
      const std::string message = harmless(note.message);
      if (shows(note.span)) {
        result += excerpt(note.span, '-', style::kBoldCyan, " " + message);
      } else {
        const std::string label = note.is_help ? paint(style::kBoldGreen, "help") : paint(style::kBold, "note");
        result += formatted("{} {} {}: {}\n", gutter_, paint(style::kBoldBlue, "="), label, message);
        last_quote_.clear();
      }
    }
    return result;
  }

 private:
  [[nodiscard]] bool shows(Span span) const { return script_ != nullptr && span.line > 0 && span.length > 0; }

  [[nodiscard]] std::string paint(std::string_view tint, std::string_view text) const {
    return painted(text, tint, colour_);
  }

  /// The line is not repeated if it is the last thing shown.
  std::string excerpt(Span span, char mark, std::string_view tint, const std::string& label) {
    const std::u32string line = line_of(script_->text, span.line);
    const int size = static_cast<int>(line.size());
    const int start = std::clamp(span.column - 1, 0, size);
    const int first = std::clamp(start - kExcerptCharacters / 3, 0, std::max(size - kExcerptCharacters, 0));
    const int last = std::min(first + kExcerptCharacters, size);

    std::string shown = first > 0 ? "..." : "";
    std::size_t before = shown.size();
    std::size_t marked = 0;
    for (int i = first; i < last; ++i) {
      const int width = line[i] == '\t' ? 4 : display_width(line[i]);
      if (line[i] == '\t') {
        shown.append(width, ' ');
      } else {
        append_utf8(shown, is_control(line[i]) ? U'\uFFFD' : line[i]);
      }
      if (i < start + span.length) (i < start ? before : marked) += width;
    }
    if (last < size) shown += "...";

    const std::string bar = paint(style::kBoldBlue, gutter_ + " |");
    const std::string number = paint(style::kBoldBlue, formatted("{:>{}} |", span.line, gutter_.size()));
    const std::string marks = paint(tint, std::string(std::max<std::size_t>(marked, 1), mark) + label);
    const std::string quote = formatted("{}\n{} {}\n", bar, number, shown);
    const bool repeats = std::exchange(last_quote_, quote) == quote;
    return formatted("{}{} {}{}\n", repeats ? "" : quote, bar, std::string(before, ' '), marks);
  }

  const Diagnostic& diagnostic_;
  const Script* script_;
  bool colour_;
  std::string gutter_;
  std::string last_quote_;
};

}  // namespace

std::string diagnostics_text(std::span<const Diagnostic> diagnostics, const Script* script, bool colour) {
  std::string text;
  for (std::size_t i = 0; i < diagnostics.size(); ++i) {
    const std::string next = Renderer(diagnostics[i], script, colour).text();
    if (i > 0) text += '\n';
    if (i > 0 && text.size() + next.size() > kMaxBytes) {
      return text + formatted("... and {} more\n", diagnostics.size() - i);
    }
    text += next;
  }
  return text;
}

}  // namespace netc
