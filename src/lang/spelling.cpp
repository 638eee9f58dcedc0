#include "lang/spelling.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "lang/unicode.h"

namespace netc {
namespace {

constexpr std::size_t kLongestQuote = 60;
constexpr std::size_t kLongestList = 12;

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
    {"l2_norm", "normalize"},
    {"attention", "multiheadattention selfattention scaleddotproductattention mha"},
    {"transformer_block", "transformer transformerencoderlayer"},
    {"feed_forward", "mlp ffn"},
    {"concat", "cat concatenate"},
    {"reshape", "view unflatten"},
    {"upsample", "interpolate upsampling2d"},
    {"pad", "zeropad2d constantpad2d reflectionpad2d replicationpad2d zeropadding2d"},
    {"clamp", "clip hardtanh"},
    {"silu", "swish"},
    {"matmul", "bmm"},
    {"mul", "multiply"},
    {"sub", "subtract"},
    // Arguments.
    {"out_features", "units features width dim"},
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
    {"keepdim", "keepdims"},
    {"p", "rate"},
};

/// In lower case and without underscores, so that `LayerNorm` and `layer_norm` are one word.
std::string folded(std::string_view word) {
  std::string result;
  for (const char c : word) {
    if (c != '_') result += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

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

std::string suggestion(std::string_view word) { return word.empty() ? "" : "; did you mean " + code_quote(word) + "?"; }

}  // namespace

std::string_view closest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return {};
  const std::string wanted = folded(word);
  std::string_view best;
  std::size_t limit = (wanted.size() + 1) / 3 + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kLongestWord) continue;
    const std::string other = folded(candidate);
    if (std::max(other.size(), wanted.size()) - std::min(other.size(), wanted.size()) >= limit) continue;
    if (const std::size_t distance = edit_distance(wanted, other); distance < limit) {
      best = candidate;
      limit = distance;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  return suggestion(closest(word, candidates));
}

std::string did_you_mean_in_catalogue(std::string_view word, std::span<const std::string_view> candidates) {
  word.remove_prefix(word.rfind('.') + 1);
  const std::string wanted = folded(word);
  for (const auto& [ours, theirs] : kSynonyms) {
    if (is_one_of(wanted, theirs) && std::ranges::count(candidates, ours) > 0) return suggestion(ours);
  }
  // PyTorch's `Conv2d` is `conv`, though `conv1d` is nearer.
  for (const std::string_view candidate : candidates) {
    if (wanted == folded(candidate) + "2d") return suggestion(candidate);
  }
  return did_you_mean(word, candidates);
}

std::string code_quote(std::string_view text) {
  std::size_t size = 0;
  while (size < std::min(text.size(), kLongestQuote)) size += first_character(text.substr(size)).size;
  return formatted("`{}{}`", text.substr(0, size), size < text.size() ? "..." : "");
}

std::string quoted_list(std::span<const std::string_view> words, std::string_view conjunction) {
  std::vector<std::string> items;
  for (const std::string_view word : words.first(std::min(words.size(), kLongestList))) {
    items.push_back(code_quote(word));
  }
  if (words.size() > kLongestList) items.push_back(formatted("{} more", words.size() - kLongestList));
  if (items.size() < 2) return join(items, "");
  return formatted("{} {} {}", join(std::span(items).first(items.size() - 1), ", "), conjunction, items.back());
}

std::string count_of(Index count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

}  // namespace netc
