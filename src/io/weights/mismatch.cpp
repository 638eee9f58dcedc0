#include "io/weights/mismatch.h"

#include <algorithm>
#include <span>

#include "base/wording.h"
#include "io/origin.h"

namespace netc {
namespace {

constexpr size_t kNamedInMessage = 4;
constexpr size_t kBytesOfLists = 10'000;  // Shared by the kinds of fault, so that a report stays under 20 kB.
constexpr size_t kBytesAroundNote = 16;
constexpr size_t kMostCandidateNotes = 4;

struct Section {
  std::string_view title;
  std::vector<std::string> items;
  std::string advice;
  std::vector<std::string> notes;
};

Diagnostic describe(const Section& section, size_t budget, const std::string& path) {
  const size_t count = section.items.size();
  const std::span first(section.items.data(), std::min(count, kNamedInMessage));
  Diagnostic diagnostic{
      Code::Weights,
      formatted("{}: {}{}", count_of(std::ssize(section.items), formatted("{} tensor", section.title)),
                join(first, "; "), count > first.size() ? "; ..." : ""),
      path};
  for (size_t index = first.size(), used = diagnostic.message.size(); index < count; ++index) {
    used += section.items[index].size() + kBytesAroundNote;
    diagnostic.notes.push_back({used > budget ? formatted("and {} more", count - index) : section.items[index]});
    if (used > budget) break;
  }
  for (const std::string& note : section.notes) diagnostic.note(note);
  diagnostic.help(section.advice);
  return diagnostic;
}

std::string key_and_shape(std::string_view key, const Shape& shape) {
  return formatted("{} {}", printable(key), printable(to_string(shape)));
}

/// For the first few missing tensors, the unused ones of their shape.
std::vector<std::string> candidate_notes(const Mismatch& mismatch) {
  std::vector<std::string> notes;
  const size_t count = std::min(mismatch.missing.size(), kMostCandidateNotes);
  for (const Mismatch::Missing& missing : std::span(mismatch.missing).first(count)) {
    std::vector<std::string> keys;
    for (const StoredTensor* tensor : mismatch.unused) {
      if (!is_float(tensor->dtype) || !tensor->foreign_dtype.empty()) continue;
      if (same_but_for_leading_ones(tensor->shape, missing.shape)) keys.push_back(printable(tensor->key));
    }
    if (keys.empty()) continue;
    if (keys.size() > kNamedInMessage) {
      keys.resize(kNamedInMessage);
      keys.emplace_back("...");
    }
    notes.push_back(formatted("the missing {} has the shape of {}", printable(missing.key), join(keys, ", ")));
  }
  return notes;
}

}  // namespace

bool same_but_for_leading_ones(const Shape& first, const Shape& second) {
  const auto start = [](const Shape& shape) {
    return std::ranges::find_if(shape, [](Index extent) { return extent != 1; });
  };
  return std::equal(start(first), first.end(), start(second), second.end());
}

std::vector<Diagnostic> Mismatch::report(const std::string& path, const Remedies& remedies) const {
  Section absent{"missing"};
  for (const Missing& entry : missing) absent.items.push_back(key_and_shape(entry.key, entry.shape));

  Section extra{.title = "unused", .advice = remedies.for_unused};
  if (!extra.advice.empty()) extra.notes = candidate_notes(*this);
  for (const StoredTensor* tensor : unused) {
    extra.items.push_back(tensor->foreign_dtype.empty()
                              ? key_and_shape(tensor->key, tensor->shape)
                              : formatted("{} ({})", printable(tensor->key), printable(tensor->foreign_dtype)));
  }

  Section wrong{.title = "misshapen", .advice = remedies.for_misshapen};
  for (const auto& [tensor, wanted] : misshapen) {
    wrong.items.push_back(
        formatted("{}, where the network has {}", key_and_shape(tensor->key, tensor->shape), to_string(wanted)));
  }

  Section unreadable{"unreadable"};
  for (const StoredTensor* tensor : foreign) {
    unreadable.items.push_back(
        formatted("{} is stored as {}", printable(tensor->key), printable(tensor->foreign_dtype)));
  }

  std::vector<Section> sections{absent, extra, wrong, {"duplicate", duplicates}, unreadable};
  std::erase_if(sections, [](const Section& section) { return section.items.empty(); });
  std::vector<Diagnostic> diagnostics;
  diagnostics.reserve(sections.size());
  for (const Section& section : sections) {
    diagnostics.push_back(describe(section, kBytesOfLists / sections.size(), path));
  }
  return diagnostics;
}

}  // namespace netc
