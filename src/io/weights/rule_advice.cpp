#include "io/weights/rule_advice.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/wording.h"
#include "io/origin.h"
#include "io/weights/binding.h"
#include "io/weights/key_rules.h"

namespace netc {
namespace {

constexpr size_t kMostPrefixes = 16;
constexpr size_t kMostRenames = 32;
constexpr size_t kLongestAdvice = 2000;  // In bytes.

using Rules = std::vector<KeyRule>;

/// A key as a regular expression, within a shell's single quotes.
std::string escaped(std::string_view key) {
  std::string pattern;
  for (const char letter : printable(key)) {
    if (std::string_view(R"(.^$|()[]{}*+?\)").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter == '\'' ? '.' : letter;
  }
  return pattern;
}

KeyRule prefix_rename(std::string_view from, std::string_view to) {
  return {KeyRule::Rename, formatted("^{}={}", escaped(from), to)};
}

std::string as_options(const Rules& rules) {
  return join(rules, " ", [](const KeyRule& rule) { return formatted("--{} '{}'", kRuleNames[rule.kind], rule.text); });
}

/// What stands before `tail`, if that is the end of `key` and starts after a dot.
std::optional<std::string_view> prefix_before(std::string_view key, std::string_view tail) {
  if (!key.ends_with(tail)) return std::nullopt;
  key.remove_suffix(tail.size());
  return key.empty() || key.ends_with('.') ? std::optional(key) : std::nullopt;
}

bool is_transpose_of(const Shape& stored, const Shape& wanted) {
  return wanted.size() == 2 && stored == Shape{wanted[1], wanted[0]};
}

class Adviser {
 public:
  Adviser(const WeightsFile& file, const Program& program, const Mismatch& mismatch)
      : file_(file), program_(program), mismatch_(mismatch) {
    for (const StoredTensor& tensor : file.tensors) shapes_.emplace(tensor.key, &tensor.shape);
    for (const WeightDecl& weight : program.weights) {
      if (weight.alias_of < 0 && !is_optional(weight)) needs_[weight.node].push_back(&weight);
    }
  }

  [[nodiscard]] std::string on_unused() const {
    if (mismatch_.unused.empty()) return "";
    if (mismatch_.missing.empty()) {
      return "the script may lack a layer or an argument for them; use --ignore only for tensors that play no part";
    }
    const std::vector<std::string_view> prefixes = prefixes_that_fit();
    const auto is_foreign = [](const StoredTensor* tensor) { return !tensor->foreign_dtype.empty(); };
    if (prefixes.size() > 1 || (prefixes.size() == 1 && std::ranges::any_of(mismatch_.unused, is_foreign))) {
      return formatted(
          "the file may hold several models, and the network fits the keys behind {}; drop those that you do not mean "
          "with --ignore, and take the prefix off the rest with --rename",
          quoted_list(prefixes, "or"));
    }
    if (prefixes.size() == 1) {
      return "the keys fit without their prefix: add " + as_options({prefix_rename(prefixes[0], "")});
    }
    if (const Rules renames = layer_renames(); mends(renames)) {
      return "each of these layers fits only one node: add " + as_options(renames);
    }
    return "names and shapes do not settle which is which; give each node its layer's name with `name=`, or pair them "
           "with --rename";
  }

  [[nodiscard]] std::string on_misshapen() const {
    std::vector<std::string_view> keys;
    for (const auto& [tensor, wanted] : mismatch_.misshapen) {
      if (is_transpose_of(tensor->shape, wanted)) keys.emplace_back(tensor->key);
    }
    if (keys.empty()) return "";
    std::vector<std::string_view> squares;
    for (const StoredTensor& tensor : file_.tensors) {
      if (is_transpose_of(tensor.shape, tensor.shape) && tensor.shape[0] > 1) squares.emplace_back(tensor.key);
    }
    if (!squares.empty()) {
      return formatted(
          "matrices that are stored the other way round need --transpose. Nothing shows whether the square {} are too, "
          "so look at how the model uses them",
          quoted_list(squares, "and"));
    }
    const Rules rules{{KeyRule::Transpose, formatted("^({})$", join(keys, "|", escaped))}};
    return mends(rules) ? "they are stored the other way round: add " + as_options(rules)
                        : "matrices that are stored the other way round need --transpose";
  }

 private:
  /// Whether every weight has its tensor once the rules are applied.
  [[nodiscard]] bool mends(const Rules& rules) const {
    if (rules.empty() || as_options(rules).size() > kLongestAdvice) return false;
    WeightsFile trial = file_;
    try {
      apply_rules(trial, rules);
    } catch (const Failure&) {
      return false;
    }
    return mismatch_of(trial, program_).fills_network();
  }

  /// Those without which the keys name their nodes, as "model." in "model.fc.weight".
  [[nodiscard]] std::vector<std::string_view> prefixes_that_fit() const {
    const WeightDecl& weight = program_.weights[mismatch_.missing.front().weight];
    const std::string tails[] = {canonical_key(program_, weight),
                                 formatted("{}.{}", program_.nodes[weight.node], weight.path),
                                 formatted("{}.{}", weight.node, weight.path)};
    std::set<std::string_view> prefixes;
    for (const StoredTensor* tensor : mismatch_.unused) {
      for (const std::string& tail : tails) {
        if (const auto prefix = prefix_before(tensor->key, tail)) prefixes.insert(*prefix);
      }
    }
    if (prefixes.size() > kMostPrefixes) return {};
    std::erase_if(prefixes, [&](std::string_view prefix) { return !mends({prefix_rename(prefix, "")}); });
    return {prefixes.begin(), prefixes.end()};
  }

  /// Whether the keys behind `layer` have all that the node needs. A matrix counts either way round, since some files
  /// hold each one transposed, and two layers could then pass for each other.
  [[nodiscard]] bool could_be(std::string_view layer, int node) const {
    return std::ranges::all_of(needs_.at(node), [&](const WeightDecl* weight) {
      const auto found = shapes_.find(formatted("{}{}", layer, weight->path));
      return found != shapes_.end() && (same_but_for_leading_ones(*found->second, weight->shape) ||
                                        is_transpose_of(*found->second, weight->shape));
    });
  }

  /// The file's one layer that could be the node, if it could be no other. Nodes and layers that are bound already
  /// count as rivals, because numbers that are off by one bind most layers of a stack to their neighbours.
  [[nodiscard]] std::optional<std::string_view> only_layer_for(int node) const {
    std::vector<std::string_view> layers;
    for (const StoredTensor& tensor : file_.tensors) {
      const auto layer = prefix_before(tensor.key, needs_.at(node).front()->path);
      if (layer && could_be(*layer, node)) layers.push_back(*layer);
    }
    if (layers.size() != 1) return std::nullopt;
    const auto is_rival = [&](const auto& other) { return other.first != node && could_be(layers[0], other.first); };
    return std::ranges::any_of(needs_, is_rival) ? std::nullopt : std::optional(layers[0]);
  }

  /// One for each node that lacks a tensor, or else none.
  [[nodiscard]] Rules layer_renames() const {
    std::map<int, std::string_view> wanted;  // The start of each node's keys.
    for (const Mismatch::Missing& missing : mismatch_.missing) {
      const WeightDecl& weight = program_.weights[missing.weight];
      wanted.emplace(weight.node, prefix_before(missing.key, weight.path).value_or(""));
    }
    if (wanted.size() > kMostRenames) return {};
    Rules renames;
    for (const auto& [node, prefix] : wanted) {
      const auto layer = only_layer_for(node);
      if (!layer) return {};
      renames.push_back(prefix_rename(*layer, prefix));
    }
    return renames;
  }

  const WeightsFile& file_;
  const Program& program_;
  const Mismatch& mismatch_;
  std::map<std::string_view, const Shape*> shapes_;      ///< By key.
  std::map<int, std::vector<const WeightDecl*>> needs_;  ///< The weights that a file must have, by node.
};

}  // namespace

Remedies advise_on_rules(const WeightsFile& weights, const Program& program, const Mismatch& mismatch) {
  const Adviser adviser(weights, program, mismatch);
  return {adviser.on_unused(), adviser.on_misshapen()};
}

}  // namespace netc
