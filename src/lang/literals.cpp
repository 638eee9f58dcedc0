#include "lang/literals.h"

#include <charconv>
#include <limits>
#include <sstream>

#include "base/unicode.h"
#include "base/wording.h"

namespace netc {
namespace {

/// 36 for what is no digit in any base.
int digit_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  const int lower = c | 0x20;
  return lower >= 'a' && lower <= 'z' ? lower - 'a' + 10 : 36;
}

std::optional<Expr> integer_value(std::string_view digits, int base) {
  if (digits.empty()) return {};
  Expr number{Expr::Integer};
  for (const char c : digits) {
    if (digit_value(c) >= base) return {};
    number.real = number.real * base + digit_value(c);
  }
  if (std::from_chars(digits.begin(), digits.end(), number.integer, base).ec == std::errc{}) {
    number.real = static_cast<double>(number.integer);
  } else {
    number.kind = Expr::HugeInteger;
  }
  return number;
}

std::optional<Expr> real_value(std::string_view digits) {
  Expr number{Expr::Real};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number.real);
  if (end != digits.end()) return {};
  if (error == std::errc::result_out_of_range) {  // That does not say at which end, but a stream fails only above.
    std::istringstream stream{std::string(digits)};
    stream.imbue(std::locale::classic());
    if (!(stream >> number.real)) number.real = std::numeric_limits<double>::infinity();
  }
  return number;
}

}  // namespace

std::optional<Expr> number_value(std::string_view spelling) {
  const int marker = spelling.size() > 1 && spelling[0] == '0' ? spelling[1] | 0x20 : 0;
  const int base = marker == 'x' ? 16 : marker == 'o' ? 8 : marker == 'b' ? 2 : 10;
  if (base != 10) spelling.remove_prefix(2);

  std::string digits;
  const auto is_digit = [&](std::size_t at) { return at < spelling.size() && digit_value(spelling[at]) < base; };
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    if (spelling[i] != '_') {
      digits += spelling[i];
    } else if (!is_digit(i + 1) || (i > 0 && !is_digit(i - 1))) {
      return {};
    }
  }
  if (base != 10) return integer_value(digits, base);
  if (digits.find_first_of(".eE") != std::string::npos) return real_value(digits);
  if (digits[0] == '0' && digits.find_first_not_of('0') != std::string::npos) return {};
  return integer_value(digits, base);
}

std::optional<std::string> unescaped(std::string_view spelling) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  std::string value;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    if (spelling[i] != '\\') {
      value += spelling[i];
      continue;
    }
    const char c = spelling[++i];
    const std::size_t hex_digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (hex_digits > 0 || digit_value(c) < 8) {
      const std::string_view digits = hex_digits > 0 ? spelling.substr(i + 1, hex_digits) : spelling.substr(i, 3);
      std::uint32_t code = 0;
      const char* end = std::from_chars(digits.begin(), digits.end(), code, hex_digits > 0 ? 16 : 8).ptr;
      if (end < digits.begin() + hex_digits || !is_encodable(code)) return {};
      append_utf8(value, code);
      i = end - spelling.begin() - 1;
    } else if (const std::size_t letter = kLetters.find(c); letter != std::string_view::npos) {
      value += kMeanings[letter];
    } else if (c == 'N') {
      return {};
    } else if (c != '\n') {
      value += {'\\', c};
    }
  }
  return value;
}

std::string string_literal(std::string_view value) {
  std::string text = "\"";
  for (const char c : value) {
    if (c == '"' || c == '\\') text += '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      text += formatted("\\x{:02x}", static_cast<int>(c));
    } else {
      text += c;
    }
  }
  return text + '"';
}

std::string source_text(const Expr& expr) {
  const std::string items = join(expr.items, ", ", [&](const Expr& item) {
    if (!item.has_key()) return source_text(item);
    return (expr.kind == Expr::Dict ? string_literal(item.key) + ": " : formatted("{}=", item.key)) + source_text(item);
  });
  switch (expr.kind) {
    case Expr::None: return "None";
    case Expr::Flag: return expr.integer != 0 ? "True" : "False";
    case Expr::Integer: return std::to_string(expr.integer);
    case Expr::HugeInteger:
    case Expr::Real: return formatted("{}", expr.real);
    case Expr::Text: return string_literal(expr.text);
    case Expr::Tuple: return formatted("({}{})", items, expr.items.size() == 1 ? "," : "");
    case Expr::List: return "[" + items + "]";
    case Expr::Dict: return "{" + items + "}";
    case Expr::Name: return std::string(expr.text);
    default: return formatted("{}({})", expr.text, items);
  }
}

std::string describe(const Expr& expr) {
  switch (expr.kind) {
    case Expr::None: return "`None`";
    case Expr::Flag: return expr.integer != 0 ? "`True`" : "`False`";
    case Expr::Integer: return formatted("the integer {}", expr.integer);
    case Expr::HugeInteger: return "an integer of more than 63 bits";
    case Expr::Real: return formatted("the number {:#}", expr.real);
    case Expr::Text: return "the string " + code_quote(string_literal(expr.text));
    case Expr::Tuple: return formatted("a tuple of {}", expr.items.size());
    case Expr::List: return formatted("a list of {}", expr.items.size());
    case Expr::Dict: return "a dictionary";
    case Expr::Name: return "the name " + code_quote(expr.text);
    default: return "a call of " + code_quote(expr.text);
  }
}

}  // namespace netc
