#include "lang/diagnostic_list.h"

#include <algorithm>
#include <utility>

namespace netc {
namespace {

constexpr std::size_t kMostKept = 25;
constexpr std::size_t kByteBudget = 14000;
constexpr std::size_t kMarkupBytes = 200;  // What a format may add around one message.

}  // namespace

bool DiagnosticList::full() const { return kept_.size() > kMostKept; }

std::vector<int> DiagnosticList::lines() const {
  std::vector<int> result(kept_.size());
  std::ranges::transform(kept_, result.begin(), [](const Diagnostic& each) { return each.span.line; });
  return result;
}

bool DiagnosticList::wants(Code code, Span span) const {
  const auto repeats = [&](const Diagnostic& other) {
    return span.line > 0 && other.code == code && other.span.line == span.line && other.span.column == span.column;
  };
  return !full() && std::ranges::none_of(kept_, repeats);
}

Diagnostic& DiagnosticList::add(Diagnostic diagnostic) {
  if (!wants(diagnostic.code, diagnostic.span)) return dropped_ = std::move(diagnostic);
  return kept_.emplace_back(std::move(diagnostic));
}

std::vector<Diagnostic> DiagnosticList::finish(const std::string& file) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(kept_.size(), kMostKept); ++count) {
    Diagnostic& diagnostic = kept_[count];
    if (diagnostic.file.empty()) diagnostic.file = file;
    bytes += diagnostic.message.size() + file.size() + kMarkupBytes;
    for (const Note& note : diagnostic.notes) bytes += note.message.size() + kMarkupBytes;
    if (bytes > kByteBudget && count > 0) break;
  }
  const bool cut = count < kept_.size();
  kept_.resize(count);
  std::ranges::stable_sort(kept_, {}, [](const Diagnostic& d) { return std::pair(d.span.line, d.span.column); });
  if (cut) kept_.back().note("there are more errors than these");
  return std::move(kept_);
}

}  // namespace netc
