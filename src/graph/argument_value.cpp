#include "graph/argument_value.h"

#include <cmath>

#include "base/number.h"
#include "base/wording.h"
#include "lang/literals.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr std::size_t kMaxListItems = 32;
constexpr std::size_t kMaxTextBytes = 16384;

std::string article(std::string_view noun) { return formatted("{} {}", noun[0] == 'i' ? "an" : "a", noun); }

/// For what people write in place of an integer that the argument could take.
std::string advice_on_integer(const Arg& arg, const Expr& value) {
  if (arg.kind == Arg::Real) return "";
  if (arg.presence == Arg::Inferable && (value.kind == Expr::None || value.integer == -1)) {
    return "leave it out to have it inferred";
  }
  if (value.kind == Expr::Real && std::abs(value.real) <= kMaxExtent && value.real == std::trunc(value.real)) {
    return formatted("write `{:.0f}`", value.real);
  }
  if (value.kind == Expr::Integer && value.integer == 0 && is_one_of(arg.name, "dims dim0 dim1")) {
    return "axis 0 is the batch, which stays first: name only the others";
  }
  if (value.kind != Expr::Text) return "";
  if (value.text == "same") {
    return "at stride 1, an odd kernel keeps the size when padded by dilation * (kernel_size - 1) / 2";
  }
  if (value.text == "valid") return "for no padding, write 0";
  return parse_number<Index>(value.text) ? "drop the quotes" : "";
}

/// Checks one value against its declaration.
class Converter {
 public:
  Converter(const Arg& arg, Span span) : arg_(arg), span_(span) {}

  [[nodiscard]] ArgValue convert(const Operand& operand) const {
    if (operand.kind != Operand::Literal) {
      wrong_type(describe(operand), operand.kind == Operand::Tensor ? "tensors come before other arguments" : "");
    }
    const Expr& value = *operand.literal;
    switch (arg_.kind) {
      case Arg::Flag:
        if (value.kind != Expr::Flag) wrong_type(describe(value));
        return value.integer != 0;
      case Arg::Integer:
        if (value.kind == Expr::Text && !arg_.choices.empty()) return text(value);
        return integer(value);
      case Arg::Real:
        if (!value.is_number() || std::isinf(value.real)) wrong_type(describe(value));
        require_in_range(value);
        return value.real;
      case Arg::Text: return text(value);
      case Arg::Pair:
        if (!value.is_sequence()) return std::vector<Index>(2, integer(value));
        if (value.items.size() != 2) wrong_type(describe(value));
        return list(value, &Converter::integer);
      case Arg::Integers: return list(value, &Converter::integer);
      case Arg::Texts: return list(value, &Converter::text);
    }
    return {};
  }

 private:
  /// Without better help, it says what the argument is for.
  [[noreturn]] void must_be(std::string_view wanted, std::string_view found, std::string help) const {
    if (help.empty()) {
      help = arg_.choices.empty() ? formatted("`{}`: {}", arg_.name, arg_.help) : "it must be " + arg_.range_text();
    }
    fail_at(span_, Code::Argument, formatted("`{}` must be {}, not {}", arg_.name, wanted, found), help);
  }

  [[noreturn]] void wrong_type(const std::string& found, std::string help = {}) const {
    must_be(arg_.kind == Arg::Flag ? "`True` or `False`" : article(arg_.type_name()), found, std::move(help));
  }

  void require_in_range(const Expr& number) const {
    const double value = number.real;
    const bool low = arg_.min_excluded ? value <= arg_.min : value < arg_.min;
    const bool high = arg_.max_excluded ? value >= arg_.max : value > arg_.max;
    if (!low && !high) return;
    const std::string found = number.kind == Expr::Integer ? to_string(number.integer) : to_string(value);
    must_be(arg_.range_text(high), found, advice_on_integer(arg_, number));
  }

  [[nodiscard]] Index integer(const Expr& value) const {
    if (value.kind == Expr::HugeInteger) fail_at(span_, Code::Resource, formatted("`{}` is past 63 bits", arg_.name));
    if (value.kind != Expr::Integer) wrong_type(describe(value), advice_on_integer(arg_, value));
    require_in_range(value);
    return value.integer;
  }

  [[nodiscard]] std::string text(const Expr& value) const {
    if (value.kind != Expr::Text) wrong_type(describe(value));
    if (value.text.size() > kMaxTextBytes) {
      fail_at(span_, Code::Resource, formatted("`{}` is longer than {} bytes", arg_.name, kMaxTextBytes));
    }
    if (!arg_.choices.empty() && !is_one_of(value.text, arg_.choices)) {
      fail_at(span_, Code::Argument,
              formatted("`{}` cannot be {}{}", arg_.name, code_quote(string_literal(value.text)),
                        did_you_mean(value.text, words_of(arg_.choices))),
              "it must be " + arg_.range_text());
    }
    return std::string(value.text);
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> list(const Expr& value, Item (Converter::*item)(const Expr&) const) const {
    if (!value.is_sequence()) wrong_type(describe(value));
    if (value.items.size() > kMaxListItems) {
      fail_at(span_, Code::Resource, formatted("`{}` has more than {} items", arg_.name, kMaxListItems));
    }
    std::vector<Item> items;
    items.reserve(value.items.size());
    for (const Expr& each : value.items) items.push_back((this->*item)(each));
    return items;
  }

  const Arg& arg_;
  Span span_;
};

}  // namespace

ArgValue argument_value(const Arg& arg, const Operand& operand, Span span) {
  return Converter(arg, span).convert(operand);
}

}  // namespace netc
