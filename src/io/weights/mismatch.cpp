#include "io/weights/mismatch.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <span>

#include "base/wording.h"
#include "io/origin.h"

namespace netc {
namespace {

constexpr size_t kNamedInMessage = 4;
constexpr size_t kBytesOfLists = 14'000;  // Shared by the kinds of fault, so that a report stays under 20 kB.
constexpr size_t kBytesAroundNote = 16;
constexpr size_t kMostCompared = 256;
constexpr size_t kMostRules = 4;

/// A key as a regular expression, within a shell's single quotes.
std::string escaped(std::string_view key) {
  std::string pattern;
  for (const char letter : printable(key)) {
    if (std::string_view(R"(.^$|()[]{}*+?\)").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter == '\'' ? '.' : letter;
  }
  return pattern;
}

/// Prefixes, such that replacing the first with the second turns `stored` into `wanted`. They end at a dot.
std::pair<std::string_view, std::string_view> differing_prefixes(std::string_view stored, std::string_view wanted) {
  size_t shared = std::mismatch(stored.rbegin(), stored.rend(), wanted.rbegin(), wanted.rend()).first - stored.rbegin();
  const auto starts_part = [&](std::string_view key) {
    return shared == key.size() || key[key.size() - shared - 1] == '.';
  };
  while (shared > 0 && !(starts_part(stored) && starts_part(wanted))) --shared;
  return {stored.substr(0, stored.size() - shared), wanted.substr(0, wanted.size() - shared)};
}

using Rename = std::pair<std::string_view, std::string_view>;
struct Pairing {
  size_t unused;
  size_t missing;
};

/// Each rename that would give an unused tensor the key of a missing one of its shape, with all that it pairs so.
std::map<Rename, std::vector<Pairing>> possible_renames(const Mismatch& mismatch) {
  std::map<Rename, std::vector<Pairing>> renames;
  for (size_t u = 0; u < std::min(mismatch.unused.size(), kMostCompared); ++u) {
    for (size_t m = 0; m < std::min(mismatch.missing.size(), kMostCompared); ++m) {
      const Mismatch::Missing& missing = mismatch.missing[m];
      if (!same_but_for_leading_ones(mismatch.unused[u]->shape, missing.shape)) continue;
      for (const std::string& key : missing.keys) {
        const Rename rename = differing_prefixes(mismatch.unused[u]->key, key);
        if (rename.second.empty() || &key == &missing.keys[missing.likeliest]) renames[rename].push_back({u, m});
      }
    }
  }
  return renames;
}

/// As options: the rename that pairs the most tensors, then the one that pairs the most of the rest, and so on.
std::string likely_renames(const Mismatch& mismatch) {
  auto renames = possible_renames(mismatch);
  std::bitset<kMostCompared> renamed;
  std::bitset<kMostCompared> found;
  std::string rules;
  for (size_t count = 0; count < kMostRules; ++count) {
    const auto best = std::ranges::max_element(renames, {}, [](const auto& entry) {
      const auto& [from, to] = entry.first;
      return std::tuple(entry.second.size(), to.empty(), to.ends_with('.'));
    });
    if (best == renames.end() || best->second.empty()) break;
    const auto [from, to] = best->first;
    rules += formatted(" --rename '^{}{}={}'", escaped(from), from.empty() || from.ends_with('.') ? "" : "$", to);
    for (const auto& [unused, missing] : best->second) renamed[unused] = found[missing] = true;
    for (auto& entry : renames) {
      std::erase_if(entry.second, [&](const Pairing& pair) { return renamed[pair.unused] || found[pair.missing]; });
    }
  }
  return rules;
}

struct Section {
  std::string_view title;
  std::vector<std::string> items;
  std::string advice;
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
  if (!section.advice.empty()) diagnostic.help(section.advice);
  return diagnostic;
}

std::string key_and_shape(std::string_view key, const Shape& shape) {
  return formatted("{} {}", printable(key), printable(to_string(shape)));
}

}  // namespace

bool same_but_for_leading_ones(const Shape& first, const Shape& second) {
  const auto start = [](const Shape& shape) {
    return std::ranges::find_if(shape, [](Index extent) { return extent != 1; });
  };
  return std::equal(start(first), first.end(), start(second), second.end());
}

std::vector<Diagnostic> Mismatch::report(const std::string& path) const {
  Section absent{"missing"};
  for (const Missing& entry : missing) absent.items.push_back(key_and_shape(entry.keys[entry.likeliest], entry.shape));

  Section extra{"unused"};
  for (const StoredTensor* tensor : unused) extra.items.push_back(key_and_shape(tensor->key, tensor->shape));
  if (const std::string renames = likely_renames(*this); !renames.empty()) {
    extra.advice = "their shapes match missing tensors; if they are the same ones, add" + renames;
  } else if (!unused.empty()) {
    extra.advice = formatted("to leave one out on purpose, add --ignore '^{}$'", escaped(unused[0]->key));
  }

  Section wrong{"misshapen"};
  for (const auto& [tensor, wanted] : misshapen) {
    wrong.items.push_back(
        formatted("{}, where the network has {}", key_and_shape(tensor->key, tensor->shape), to_string(wanted)));
    if (wrong.advice.empty() && wanted.size() == 2 && tensor->shape == Shape{wanted[1], wanted[0]}) {
      wrong.advice =
          formatted("if it is stored the other way round, add --transpose '^{}$', and likewise for any square matrix",
                    escaped(tensor->key));
    }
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
