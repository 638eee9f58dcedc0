#include "graph/argument.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "lang/literals.h"

namespace netc {
namespace {

struct Speller {
  std::string operator()(std::monostate /*open*/) const { return "?"; }
  std::string operator()(bool flag) const { return flag ? "True" : "False"; }
  std::string operator()(Index integer) const { return formatted("{}", integer); }
  std::string operator()(const std::string& text) const { return string_literal(text); }
  std::string operator()(double real) const {
    const std::string text = formatted("{}", real);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  template <class Item>
  std::string operator()(const std::vector<Item>& list) const {
    std::vector<std::string> items(list.size());
    std::ranges::transform(list, items.begin(), *this);
    return tuple_text(items);
  }
};

template <class Field, class Setting>
Arg with(Arg arg, Field Arg::*field, Setting value) {
  arg.*field = value;
  return arg;
}

Arg defaulted(Arg arg) { return with(arg, &Arg::presence, Arg::Defaulted); }

}  // namespace

std::string tuple_text(std::span<const std::string> items) {
  return formatted("({}{})", join(items, ", "), items.size() == 1 ? "," : "");
}

std::string to_string(const ArgValue& value) { return std::visit(Speller{}, value); }

Arg Arg::or_else(double value) const { return defaulted(with(*this, &Arg::default_number, value)); }
Arg Arg::or_else(std::string_view text) const { return defaulted(with(*this, &Arg::default_text, text)); }
Arg Arg::at_least(double bound) const { return with(*this, &Arg::min, bound); }
Arg Arg::above(double bound) const { return with(at_least(bound), &Arg::min_excluded, true); }
Arg Arg::at_most(double bound) const { return with(*this, &Arg::max, bound); }
Arg Arg::below(double bound) const { return with(at_most(bound), &Arg::max_excluded, true); }
Arg Arg::or_words(std::string_view words) const { return with(*this, &Arg::choices, words); }
Arg Arg::positional() const { return with(*this, &Arg::is_positional, true); }
Arg Arg::binds(std::string_view shape_symbol) const { return with(*this, &Arg::symbol, shape_symbol); }
Arg Arg::inferable() const { return with(*this, &Arg::presence, Inferable); }

Arg Arg::inferable(std::string_view path, int axis, std::string_view factor) const {
  Arg result = inferable();
  result.weight = path;
  result.weight_axis = axis;
  result.weight_factor = factor;
  return result;
}

ArgValue Arg::default_value() const {
  if (presence != Defaulted) return {};
  switch (kind) {
    case Flag: return default_number != 0;
    case Integer: return static_cast<Index>(default_number);
    case Real: return default_number;
    case Text: return std::string(default_text);
    case Pair: return std::vector<Index>(2, static_cast<Index>(default_number));
    case Integers: return std::vector<Index>{};
    case Texts: return std::vector<std::string>{};
  }
  return {};
}

std::string_view Arg::type_name() const {
  switch (kind) {
    case Flag: return "True or False";
    case Integer: return "integer";
    case Real: return "number";
    case Text: return "string";
    case Pair: return "integer or pair";
    case Integers: return "list of integers";
    case Texts: return "list of strings";
  }
  return {};
}

std::string Arg::range_text(bool with_extent_limit) const {
  std::vector<std::string> bounds;
  if (min != -kUnbounded) bounds.push_back(formatted("{} {}", min_excluded ? "above" : "at least", min));
  if (max != kUnbounded && (max != kMaxExtent || with_extent_limit)) {
    bounds.push_back(formatted("{} {}", max_excluded ? "below" : "at most", max));
  }
  const std::vector<std::string_view> words = words_of(choices);
  if (words.empty()) return join(bounds, " and ");
  if (bounds.empty()) return "one of " + join(words, ", ", string_literal);
  return join(bounds, " and ") + ", or " + join(words, " or ", string_literal);
}

std::string Arg::values_text() const {
  const std::string range = range_text();
  return formatted("{}{}{}", type_name(), range.empty() ? "" : ", ", range);
}

namespace arg {

Arg flag(std::string_view name, bool otherwise, std::string_view help) {
  return Arg{name, Arg::Flag, help}.or_else(otherwise ? 1 : 0);
}
Arg integer(std::string_view name, std::string_view help) { return {name, Arg::Integer, help}; }
Arg extent(std::string_view name, std::string_view help) { return integer(name, help).at_least(1).at_most(kMaxExtent); }
Arg real(std::string_view name, std::string_view help) { return {name, Arg::Real, help}; }
Arg text(std::string_view name, std::string_view help) { return {name, Arg::Text, help}; }
Arg choice(std::string_view name, std::string_view choices, std::string_view help) {
  return text(name, help).or_words(choices).or_else(choices.substr(0, choices.find(' ')));
}
Arg pair(std::string_view name, std::string_view help) { return {name, Arg::Pair, help}; }
Arg integers(std::string_view name, std::string_view help) { return defaulted({name, Arg::Integers, help}); }
Arg texts(std::string_view name, std::string_view help) { return defaulted({name, Arg::Texts, help}); }

}  // namespace arg

std::size_t Args::position(std::string_view name) const {
  const auto found = std::ranges::find(declared_, name, &Arg::name);
  if (found == declared_.end()) throw std::logic_error(formatted("no argument `{}` is declared", name));
  return found - declared_.begin();
}

bool Args::declares(std::string_view name) const { return std::ranges::count(declared_, name, &Arg::name) > 0; }
bool Args::has(std::string_view name) const { return !is_open(value(name)); }

bool Args::is(std::string_view name, std::string_view word) const {
  const auto* held = std::get_if<std::string>(&value(name));
  return held != nullptr && *held == word;
}

bool Args::flag(std::string_view name) const { return std::get<bool>(value(name)); }
Index Args::integer(std::string_view name) const { return std::get<Index>(value(name)); }
double Args::real(std::string_view name) const { return std::get<double>(value(name)); }
const std::string& Args::text(std::string_view name) const { return std::get<std::string>(value(name)); }
prim::Pair Args::pair(std::string_view name) const { return {integers(name).at(0), integers(name).at(1)}; }

const std::vector<Index>& Args::integers(std::string_view name) const {
  return std::get<std::vector<Index>>(value(name));
}

const std::vector<std::string>& Args::texts(std::string_view name) const {
  return std::get<std::vector<std::string>>(value(name));
}

}  // namespace netc
