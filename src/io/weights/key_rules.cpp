#include "io/weights/key_rules.h"

#include <algorithm>
#include <array>
#include <regex>

#include "io/bytes.h"
#include "io/input_file.h"

namespace netc {
namespace {

constexpr size_t kLongestPattern = 8192;  // std::regex recurses as it compiles.

class Rewriter {
 public:
  Rewriter(const KeyRule& rule, const std::string& path)
      : kind_(rule.kind),
        label_(formatted("--{} '{}'", kRuleNames[rule.kind], printable(rule.text))),
        origin_{path, Code::Weights} {
    const bool replaces = kind_ == KeyRule::Rename || kind_ == KeyRule::Split;
    const size_t end = replaces ? rule.text.rfind('=') : rule.text.size();
    if (end == std::string::npos) fail(Code::Usage, "{} needs the form REGEX=TEXT", label_);
    if (end > kLongestPattern) fail(Code::Usage, "{} is too long", label_);
    try {
      pattern_ = std::regex(rule.text.substr(0, end));
    } catch (const std::regex_error& error) {
      fail(Code::Usage, "{} is not a regular expression: {}", label_, error.what());
    }
    if (replaces) read_replacements(std::string_view(rule.text).substr(end + 1));
  }

  void apply(std::vector<StoredTensor>& tensors) const {
    std::vector<StoredTensor> result;
    bool matched = false;
    for (StoredTensor& tensor : tensors) {
      if (!std::regex_search(tensor.key, pattern_)) {
        result.push_back(std::move(tensor));
        continue;
      }
      matched = true;
      if (kind_ == KeyRule::Transpose) result.push_back(transposed(tensor));
      // --rename has one replacement, --split several, and the others none.
      for (size_t part = 0; part < replacements_.size(); ++part) {
        result.push_back(kind_ == KeyRule::Split ? part_of(tensor, static_cast<Index>(part)) : tensor);
        result.back().key = std::regex_replace(tensor.key, pattern_, replacements_[part]);
        if (result.back().key.size() > kMaxKeyLength) origin_.fail("{} makes a key too long", label_);
      }
    }
    // Binding would show any other rule's typo, but a square matrix fits either way round.
    if (!matched && kind_ == KeyRule::Transpose) origin_.fail("{} matches no key", label_);
    tensors = std::move(result);
  }

 private:
  /// From \1 to std::regex's $01.
  void read_replacements(std::string_view text) {
    replacements_.emplace_back();
    for (size_t at = 0; at < text.size(); ++at) {
      const bool escape = text[at] == '\\' && at + 1 < text.size();
      const char letter = text[escape ? ++at : at];
      if (escape && letter >= '0' && letter <= '9') {
        if (letter - '0' > static_cast<int>(pattern_.mark_count())) {
          fail(Code::Usage, "{} has no group {}", label_, letter);
        }
        replacements_.back() += letter == '0' ? "$&" : formatted("$0{}", letter);
      } else if (!escape && letter == ',' && kind_ == KeyRule::Split) {
        replacements_.emplace_back();
      } else {
        replacements_.back().append(letter == '$' ? 2 : 1, letter);
      }
    }
  }

  /// A vector is its own transpose, so a pattern may take in a layer's bias with its weight.
  [[nodiscard]] StoredTensor transposed(StoredTensor tensor) const {
    const size_t rank = tensor.shape.size();
    if (rank < 2) return tensor;
    if (std::any_of(tensor.shape.begin(), tensor.shape.end() - 2, [](Index extent) { return extent != 1; })) {
      origin_.fail("{} takes matrices, but `{}` is {}", label_, printable(tensor.key), to_string(tensor.shape));
    }
    std::swap(tensor.shape[rank - 2], tensor.shape[rank - 1]);
    tensor.load = [load = tensor.load, rank] {
      Tensor view = load();
      std::swap(view.shape[rank - 2], view.shape[rank - 1]);
      std::swap(view.strides[rank - 2], view.strides[rank - 1]);
      return view;
    };
    return tensor;
  }

  [[nodiscard]] StoredTensor part_of(StoredTensor tensor, Index part) const {
    const Index parts = std::ssize(replacements_);
    if (tensor.shape.empty() || tensor.shape[0] % parts != 0) {
      origin_.fail("{} cannot cut `{}`, which is {}, into {} equal parts along axis 0", label_, printable(tensor.key),
                   to_string(tensor.shape), parts);
    }
    tensor.shape[0] /= parts;
    tensor.load = [load = tensor.load, part, rows = tensor.shape[0]] {
      Tensor view = load();
      view.shape[0] = rows;
      if (element_count(view.shape) > 0) {
        view.data = advanced(view.data, part * rows * view.strides[0] * size_of(view.dtype));
      }
      return view;
    };
    return tensor;
  }

  KeyRule::Kind kind_;
  std::string label_;
  Origin origin_;
  std::regex pattern_;
  std::vector<std::string> replacements_;
};

void read_rules_on(std::string_view line, std::vector<KeyRule>& rules) {
  auto words = shell_words(line);
  if (!words) fail(Code::Usage, "a quote is never closed");
  if (!words->empty() && words->back().text == "\\") words->pop_back();  // As in a command from a shell script.
  for (auto word = words->begin(); word != words->end(); ++word) {
    const size_t equals = word->text.find('=');
    const std::string option = word->text.substr(0, equals);
    const auto kind = option.starts_with("--") ? rule_named(option.substr(2)) : std::nullopt;
    if (!kind) fail(Code::Usage, "expected --rename, --ignore, --transpose or --split, found `{}`", printable(option));
    const bool is_joined = equals != std::string::npos;
    if (!is_joined) ++word;
    const std::string value = word == words->end() ? "" : word->text.substr(is_joined ? equals + 1 : 0);
    if (value.empty()) fail(Code::Usage, "{} needs a value", option);
    if (value.starts_with("\u2018") || value.starts_with("\u201C")) {
      fail(Code::Usage, "the value of {} is in curly quotes; write straight ones", option);
    }
    rules.push_back({*kind, value});
    const Rewriter compiles(rules.back(), "");
  }
}

}  // namespace

std::optional<KeyRule::Kind> rule_named(std::string_view name) {
  const auto* const found = std::ranges::find(kRuleNames, name);
  if (found == kRuleNames.end()) return std::nullopt;
  return static_cast<KeyRule::Kind>(found - kRuleNames.begin());
}

std::vector<KeyRule> read_rules(const std::string& path) {
  const std::vector<std::string> lines = read_lines(path, Code::Usage);
  std::vector<KeyRule> rules;
  for (size_t index = 0; index < lines.size(); ++index) {
    try {
      read_rules_on(lines[index], rules);
    } catch (const Failure& failure) {
      Origin{path, Code::Usage}.fail("line {}: {}", index + 1, failure.what());
    }
  }
  return rules;
}

void apply_rules(WeightsFile& weights, std::span<const KeyRule> rules) {
  for (const KeyRule& rule : rules) Rewriter(rule, weights.path).apply(weights.tensors);
}

}  // namespace netc
