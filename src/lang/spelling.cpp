#include "lang/spelling.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "base/text.h"
#include "base/wording.h"

namespace netc {
namespace {

struct Synonyms {
  std::string_view ours;
  std::string_view theirs;  ///< Folded.
};

constexpr Synonyms kSynonyms[] = {
    // Operators.
    {"linear", "dense fc lazylinear"},
    {"deconv", "convtranspose convtranspose2d conv2dtranspose"},
    {"deconv1d", "convtranspose1d conv1dtranspose"},
    {"max_pool", "maxpooling2d"},
    {"avg_pool", "averagepooling2d"},
    {"global_avg_pool", "globalaveragepooling2d gap"},
    {"batch_norm", "batchnormalization bn"},
    {"layer_norm", "layernormalization ln"},
    {"attention", "multiheadattention selfattention mha"},
    {"feed_forward", "mlp ffn"},
    {"concat", "cat concatenate"},
    {"reshape", "view"},
    {"upsample", "interpolate upsampling2d"},
    {"pad", "zeropad2d constantpad2d"},
    {"clamp", "clip"},
    {"silu", "swish"},
    {"matmul", "bmm"},
    {"mul", "multiply"},
    {"sub", "subtract"},
    // Arguments.
    {"out_features", "units features width"},
    {"out_channels", "filters channels"},
    {"kernel_size", "kernel poolsize k"},
    {"dilation", "dilationrate"},
    {"bias", "usebias"},
    {"affine", "elementwiseaffine"},
    {"eps", "epsilon"},
    {"heads", "numheads nhead nheads"},
    {"causal", "iscausal"},
    {"hidden", "dimfeedforward hiddendim hiddensize"},
    {"num_groups", "groups"},
    {"dim", "axis embeddingdim embeddim"},
    {"axis", "dim"},
    {"scale_factor", "scale"},
    {"keepdim", "keepdims"},
    {"p", "rate"},
};

/// Folded names from PyTorch and Keras that are a letter or two from one of ours, and mean something else.
constexpr std::string_view kLookalikes =
    "rrelu selu glu gru softmin softmax2d tan atanh addr cond conj cov mode smm adaptivemaxpool pixelunshuffle "
    "maxunpool";

/// Insertions, deletions, replacements and swaps of neighbours each count 1.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old = older;
  std::vector<std::size_t> row = older;
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

std::string digits_of(std::string_view word) {
  std::string digits;
  std::ranges::copy_if(word, std::back_inserter(digits), [](char c) { return c >= '0' && c <= '9'; });
  return digits;
}

/// Slips of the hand seldom change a word's first letter or its numbers. Another word does: `prelu` is no `relu`,
/// `decoder` no `encoder`, and `fc3` no `fc2`.
bool may_be_a_slip(std::string_view typed, std::string_view meant) {
  if (typed.empty() || meant.empty() || digits_of(typed) != digits_of(meant)) return false;
  const bool swaps_first_two = typed.size() > 1 && meant.size() > 1 && typed[0] == meant[1] && typed[1] == meant[0];
  return typed[0] == meant[0] || swaps_first_two;
}

std::string_view without_dashes(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

/// The candidate that `word` misspells. Nothing if none is close, or if two are equally so.
std::string_view closest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return {};
  const std::string wanted = folded(without_dashes(word));
  const std::size_t most_slips = wanted.size() < 2 ? 0 : (wanted.size() < 8 ? 1 : 2);
  std::string_view best;
  std::size_t least = most_slips + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kLongestWord) continue;
    const std::string other = folded(without_dashes(candidate));
    if (std::max(other.size(), wanted.size()) - std::min(other.size(), wanted.size()) > most_slips) continue;
    if (!may_be_a_slip(wanted, other)) continue;
    const std::size_t distance = edit_distance(wanted, other);
    if (distance == least && candidate != best) best = {};
    if (distance >= least) continue;
    best = candidate;
    least = distance;
  }
  return best;
}

std::string suggestion(std::string_view word) { return word.empty() ? "" : "; did you mean " + code_quote(word) + "?"; }

}  // namespace

std::string folded(std::string_view word) {
  std::string result;
  for (const char c : word) {
    if (c != '_') result += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  return suggestion(closest(word, candidates));
}

std::string did_you_mean_in_catalogue(std::string_view word, std::span<const std::string_view> candidates) {
  word.remove_prefix(word.rfind('.') + 1);
  const std::string wanted = folded(word);
  if (is_one_of(wanted, kLookalikes)) return "";
  for (const auto& [ours, theirs] : kSynonyms) {
    if (is_one_of(wanted, theirs) && std::ranges::count(candidates, ours) > 0) return suggestion(ours);
  }
  // PyTorch's `Conv2d` is `conv`, though `conv1d` is nearer.
  for (const std::string_view candidate : candidates) {
    if (wanted == folded(candidate) + "2d") return suggestion(candidate);
  }
  return did_you_mean(word, candidates);
}

}  // namespace netc
