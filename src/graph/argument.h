#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/index.h"
#include "program/primitives.h"

namespace netc {

constexpr Index kMaxExtent = (Index{1} << 31) - 1;

/// The argument in which an operator with any number of inputs finds how many it has. Scripts need not give it.
constexpr std::string_view kInputCount = "input_count";

/// An argument's value. A pair is a list of two. An inferable argument holds std::monostate until it is inferred.
using ArgValue =
    std::variant<std::monostate, bool, Index, double, std::string, std::vector<Index>, std::vector<std::string>>;

/// As a script would spell it: `True`, `1e-05`, `"gelu"`, `(3, 3)`, or `?` for an open one.
std::string to_string(const ArgValue& value);

inline bool is_open(const ArgValue& value) { return std::holds_alternative<std::monostate>(value); }

/// "(a, b)", or "(a,)"
std::string tuple_text(std::span<const std::string> items);

/// Declares one argument of an operator. Unless it says otherwise, it is required and keyword-only.
///
///     arg::integer("stride", "Step between windows.").at_least(1).or_else(1)
///     arg::extent("out_features", "Result width.").positional().binds("D_out").inferable("weight", -2)
struct Arg {
  enum Kind : std::uint8_t { Flag, Integer, Real, Text, Pair, Integers, Texts };
  enum Presence : std::uint8_t { Required, Defaulted, Inferable };
  static constexpr double kUnbounded = std::numeric_limits<double>::infinity();

  std::string_view name;
  Kind kind = Integer;
  std::string_view help;
  Presence presence = Required;
  double default_number = 0;      ///< For a flag, a number, or both halves of a pair. Lists default to empty.
  std::string_view default_text;  ///< For text.
  std::string_view choices;       ///< Separated by spaces. On an integer, words that it takes besides numbers.
  double min = -kUnbounded;
  double max = kUnbounded;
  bool min_excluded = false;
  bool max_excluded = false;
  bool is_positional = false;  ///< A positional list of integers takes all the positional values.
  std::string_view symbol;     ///< The extent of OpDef::shape that it equals.
  std::string_view weight;     ///< With the next two: where stored weights give its value.
  int weight_axis = 0;
  std::string_view weight_factor;

  [[nodiscard]] Arg or_else(double value) const;
  [[nodiscard]] Arg or_else(std::string_view text) const;
  [[nodiscard]] Arg at_least(double bound) const;
  [[nodiscard]] Arg above(double bound) const;
  [[nodiscard]] Arg at_most(double bound) const;
  [[nodiscard]] Arg below(double bound) const;
  [[nodiscard]] Arg or_words(std::string_view words) const;
  [[nodiscard]] Arg positional() const;
  [[nodiscard]] Arg binds(std::string_view shape_symbol) const;
  /// It may be left out, for the shapes to settle.
  [[nodiscard]] Arg inferable() const;
  /// Or else for stored weights: it is `axis` of the weight at `path`, times the integer argument `factor`, if any.
  /// The axis counts back from the end, since a file may add or drop leading axes of size 1. A weight under
  /// spectral norm is found too. `path` may list several, separated by spaces: the first that is stored counts.
  [[nodiscard]] Arg inferable(std::string_view path, int axis, std::string_view factor = {}) const;

  /// Whether it only repeats what the node's inputs show, such as `in_features`.
  [[nodiscard]] bool follows_from_inputs() const { return presence == Inferable && !is_positional; }
  /// std::monostate unless the presence is Defaulted.
  [[nodiscard]] ArgValue default_value() const;
  /// For people: "integer", "integer or pair", ...
  [[nodiscard]] std::string_view type_name() const;
  /// For people: "at least 0 and below 1", "one of "none", "tanh"", or nothing. The limit that every extent has
  /// is left out, unless it is asked for.
  [[nodiscard]] std::string range_text(bool with_extent_limit = false) const;
  /// The two together: "integer, at least 1".
  [[nodiscard]] std::string values_text() const;
};

namespace arg {
Arg flag(std::string_view name, bool otherwise, std::string_view help);
Arg integer(std::string_view name, std::string_view help);
/// An integer from 1 to kMaxExtent.
Arg extent(std::string_view name, std::string_view help);
Arg real(std::string_view name, std::string_view help);
Arg text(std::string_view name, std::string_view help);
/// One of `choices`, which spaces separate. The first is the default.
Arg choice(std::string_view name, std::string_view choices, std::string_view help);
/// Two integers, or one that stands for both.
Arg pair(std::string_view name, std::string_view help);
/// Lists, which default to empty.
Arg integers(std::string_view name, std::string_view help);
Arg texts(std::string_view name, std::string_view help);
}  // namespace arg

/// Reads one call's arguments by name. Asking for an undeclared name or the wrong kind is a bug, and throws.
class Args {
 public:
  Args(std::span<const Arg> declared, std::span<const ArgValue> values, std::string_view policy = {})
      : declared_(declared), values_(values), policy_(policy) {}

  [[nodiscard]] const ArgValue& value(std::string_view name) const { return values_[position(name)]; }
  [[nodiscard]] bool declares(std::string_view name) const;
  /// False while an inferable argument is open.
  [[nodiscard]] bool has(std::string_view name) const;
  /// Whether the argument holds this word.
  [[nodiscard]] bool is(std::string_view name, std::string_view word) const;

  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] Index integer(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name) const;
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] prim::Pair pair(std::string_view name) const;
  [[nodiscard]] const std::vector<Index>& integers(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string>& texts(std::string_view name) const;

  /// The name of the call's policy, if it has one.
  [[nodiscard]] std::string_view policy() const { return policy_; }

 protected:
  [[nodiscard]] std::size_t position(std::string_view name) const;

 private:
  std::span<const Arg> declared_;
  std::span<const ArgValue> values_;
  std::string_view policy_;
};

}  // namespace netc
