#include "graph/bind_settings.h"

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "lang/checker.h"
#include "lang/literals.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr std::size_t kMaxEntries = 256;

/// Whether it has the form of a weight's path, such as `shortcut.0.weight`.
bool is_path(std::string_view path) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::string_view kWord = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  const std::string_view part = path.substr(0, path.find('.'));
  if (part.empty() || path.size() > 256) return false;
  if (part.find_first_not_of(kDigits.find(part[0]) == std::string_view::npos ? kWord : kDigits) < part.size()) {
    return false;
  }
  return part == path || is_path(path.substr(part.size() + 1));
}

const std::vector<Expr>& entries_of(const Given& given, Code code, std::string_view example) {
  const Expr* value = given.value.literal;
  const std::string_view keyword = given.written->key;
  if (!given.value.holds(Expr::Dict)) {
    fail_at(given.written->span, code, formatted("`{}` cannot be {}", keyword, describe(given.value)),
            formatted("write it like {}", example));
  }
  if (value->items.size() > kMaxEntries) {
    fail_at(given.written->span, Code::Resource, formatted("`{}` has more than {} entries", keyword, kMaxEntries));
  }
  for (const Expr& entry : value->items) {
    if (is_path(entry.key)) continue;
    fail_at(entry.key_span, code, code_quote(entry.key) + " is not the path of a weight",
            "spell out each path, with no patterns: `weight`, `up.bias`");
  }
  return value->items;
}

float float32_value(const Expr& value) {
  if (!value.is_number()) fail_at(value.span, Code::Initialization, "expected a number, found " + describe(value));
  constexpr double kRoundsToInfinity = 0x1.ffffffp127;
  if (std::abs(value.real) >= kRoundsToInfinity) {
    fail_at(value.span, Code::Initialization, describe(value) + " is too large for float32");
  }
  return static_cast<float>(value.real);
}

/// `normal(std=0.02)`, or the same as a dictionary: `{"kind": "normal", "std": 0.02}`.
class Scheme {
 public:
  explicit Scheme(const Expr& written) : written_(written), name_(written.text) {
    if (written.kind != Expr::Dict) return;
    const Expr* kind = find("kind");
    if (kind == nullptr || kind->kind != Expr::Text || !is_one_of(kind->text, kInitializerNames)) {
      fail_at(written.span, Code::Initialization, "this dictionary's `kind` names no initialiser",
              "it must be " + quoted_list(words_of(kInitializerNames), "or"));
    }
    name_ = kind->text;
    known_.clear();
  }

  Initializer initializer() {
    Initializer result = read();
    for (const Expr& item : written_.items) {
      if (std::ranges::count(known_, item.key) > 0 || (written_.kind == Expr::Dict && item.key == "kind")) continue;
      fail_at(item.key_span, Code::Initialization,
              formatted("`{}` has no argument {}{}", name_, code_quote(item.key), did_you_mean(item.key, known_)),
              "it takes " + quoted_list(known_, "and"));
    }
    if (result.low > result.high) fail_at(written_.span, Code::Initialization, "`a` must not be above `b`");
    if (result.scale < 0 && result.kind != Initializer::Orthogonal) {
      fail_at(written_.span, Code::Initialization, formatted("`{}` cannot have a negative spread", name_));
    }
    return result;
  }

  /// After initializer(): the same text for the same scheme, however it was written.
  [[nodiscard]] std::string text() const { return formatted("{}({})", name_, join(not_default_, ", ")); }

 private:
  Initializer read() {
    if (name_ == "uniform") return {.kind = Initializer::Uniform, .low = number("a", 0), .high = number("b", 1)};
    if (name_ == "orthogonal") return {.kind = Initializer::Orthogonal, .scale = number("gain", 1)};
    if (name_ == "normal" || name_ == "truncated_normal") {
      Initializer normal{.kind = Initializer::Normal, .mean = number("mean", 0), .scale = number("std", 1)};
      if (name_ == "normal") return normal;
      return {Initializer::TruncatedNormal, normal.fan, normal.mean, normal.scale, number("a", -2), number("b", 2)};
    }
    const Initializer::Kind kind = name_.ends_with("uniform") ? Initializer::FanUniform : Initializer::FanNormal;
    if (name_.starts_with("xavier")) return {.kind = kind, .fan = Initializer::Average, .scale = number("gain", 1)};
    const double gain = kaiming_gain();
    const bool fan_in = choice("mode", "fan_in fan_out") == "fan_in";
    return {.kind = kind, .fan = fan_in ? Initializer::In : Initializer::Out, .scale = gain};
  }

  /// As torch.nn.init.calculate_gain.
  double kaiming_gain() {
    const double slope = number("a", 0);
    const std::string_view nonlinearity =
        choice("nonlinearity",
               "leaky_relu relu tanh selu sigmoid linear conv1d conv2d conv3d conv_transpose1d conv_transpose2d "
               "conv_transpose3d");
    if (nonlinearity == "leaky_relu") return std::sqrt(2 / (1 + slope * slope));
    if (nonlinearity == "relu") return std::sqrt(2.0);
    return nonlinearity == "tanh" ? 5.0 / 3 : nonlinearity == "selu" ? 0.75 : 1;
  }

  const Expr* find(std::string_view key) {
    known_.push_back(key);
    const auto found = std::ranges::find(written_.items, key, &Expr::key);
    return found == written_.items.end() ? nullptr : &*found;
  }

  double number(std::string_view key, double otherwise) {
    const Expr* value = find(key);
    if (value == nullptr) return otherwise;
    const float given = float32_value(*value);
    if (given != otherwise) not_default_.push_back(formatted("{}={}", key, given));
    return given;
  }

  /// The first choice is the default.
  std::string_view choice(std::string_view key, std::string_view choices) {
    const Expr* value = find(key);
    const std::string_view otherwise = words_of(choices).front();
    if (value == nullptr) return otherwise;
    if (value->kind != Expr::Text || !is_one_of(value->text, choices)) {
      fail_at(value->span, Code::Initialization, formatted("`{}` cannot be {}", key, describe(*value)),
              "it must be " + quoted_list(words_of(choices), "or"));
    }
    if (value->text != otherwise) not_default_.push_back(formatted("{}={}", key, value->text));
    return value->text;
  }

  const Expr& written_;
  std::string_view name_;
  std::vector<std::string_view> known_;  ///< The keywords that have been looked for.
  std::vector<std::string> not_default_;
};

void bind_ties(const Given& given, NodeDraft& draft) {
  for (const Expr& entry : entries_of(given, Code::Schema, R"(`tie={"weight": "embed.weight"}`)")) {
    if (entry.kind != Expr::Text || entry.text.find('.') > kMaxNameBytes) {
      fail_at(entry.span, Code::Schema, "a weight cannot be tied to " + describe(entry),
              R"(name a node and one of its weights: `"embed.weight"`)");
    }
    draft.ties.push_back({&entry});
  }
}

/// The same text for the same entries, however they were ordered.
std::string entries_text(std::vector<std::string> entries) {
  std::ranges::sort(entries);
  return entries.empty() ? "" : "(" + join(entries, ", ") + ")";
}

/// Returns Node::init_text.
std::string bind_init(const Given& given, NodeDraft& draft) {
  constexpr std::string_view kExample = R"(`init={"weight": normal(std=0.02), "bias": 0}`)";
  std::vector<std::string> texts;
  for (const Expr& entry : entries_of(given, Code::Initialization, kExample)) {
    if (entry.kind == Expr::InitializerCall || entry.kind == Expr::Dict) {
      Scheme scheme(entry);
      draft.init.push_back({&entry, scheme.initializer()});
      texts.push_back(formatted("{}={}", entry.key, scheme.text()));
    } else {
      const float value = float32_value(entry);
      draft.init.push_back({&entry, Initializer::constant(value)});
      texts.push_back(formatted("{}={}", entry.key, value));
    }
  }
  return entries_text(std::move(texts));
}

/// Returns Node::trainable_text.
std::string bind_trainable(const Given& given, NodeDraft& draft) {
  constexpr std::string_view kExample = R"(`trainable=False` or `trainable={"bias": False}`)";
  const auto flag_text = [](const Expr& flag) { return to_string(ArgValue(flag.integer != 0)); };
  if (given.value.holds(Expr::Flag)) return flag_text(*given.value.literal);
  std::vector<std::string> texts;
  for (const Expr& entry : entries_of(given, Code::Trainability, kExample)) {
    if (entry.kind != Expr::Flag) {
      fail_at(entry.span, Code::Trainability, "expected `True` or `False`, found " + describe(entry));
    }
    draft.trainable.push_back(&entry);
    texts.push_back(formatted("{}={}", entry.key, flag_text(entry)));
  }
  return entries_text(std::move(texts));
}

}  // namespace

void bind_settings(std::vector<Given>& given, Node& node, NodeDraft& draft) {
  if (const auto tie = take_keyword(given, "tie")) bind_ties(*tie, draft);
  if (const auto init = take_keyword(given, "init")) node.init_text = bind_init(*init, draft);
  if (const auto trainable = take_keyword(given, "trainable")) node.trainable_text = bind_trainable(*trainable, draft);
}

}  // namespace netc
