#include "lang/lexer.h"

#include <algorithm>

#include "base/unicode.h"
#include "lang/literals.h"

namespace netc {
namespace {

constexpr std::size_t kMaxBrackets = 100;
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";
constexpr std::string_view kBlanks = " \t\f";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Word processors, web pages and input methods put these where ASCII was meant.
std::string stray_character(char32_t code, std::string_view spelling) {
  const auto among = [&](std::u32string_view set) { return set.find(code) != std::u32string_view::npos; };
  const std::string number = formatted("U+{:04X}", static_cast<unsigned>(code));
  const auto instead_of = [&](std::string_view what, char plain) {
    return formatted("`{}` ({}) is {}; write a plain `{}`", spelling, number, what, plain);
  };
  if (among(U"\u201C\u201D\u201E\u00AB\u00BB")) return instead_of("a smart quote", '"');
  if (among(U"\u2018\u2019\u201A")) return instead_of("a smart quote", '\'');
  if (among(U"\u2212\u2010\u2011\u2012\u2013\u2014")) return instead_of("a typographic dash", '-');
  if (code > 0xFF00 && code < 0xFF5F) return instead_of("a full-width character", static_cast<char>(code - 0xFEE0));
  if (among(U"\u00A0\u202F\u3000") || (code >= 0x2000 && code <= 0x200A)) {
    return number + " is a no-break or typographic space; write a plain one";
  }
  if (is_control(code) || display_width(code) == 0) return number + " is an invisible character; delete it";
  return formatted("`{}` ({}) cannot appear outside a string or comment", spelling, number);
}

class Lexer {
 public:
  Lexer(std::string_view text, SyntaxTree& tree) : text_(text), tree_(tree), margin_(margin_of(text)) {}

  Tokens run() {
    start_line();
    while (position_ < text_.size()) {
      start_ = position_;
      start_span_ = here_;
      token();
    }
    result_.tokens.push_back({Token::End, {}, after_last_token_});
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(position_); }
  [[nodiscard]] char peek(std::size_t ahead = 0) const { return ahead < rest().size() ? rest()[ahead] : '\0'; }
  [[nodiscard]] std::string_view spelling() const { return text_.substr(start_, position_ - start_); }

  void advance(std::size_t bytes = 1) {
    for (const char c : rest().substr(0, bytes)) {
      if (c == '\n') {
        here_ = {here_.line + 1, 1};
      } else if ((c & 0xC0) != 0x80) {
        ++here_.column;
      }
      ++position_;
    }
  }

  [[nodiscard]] Span span() const {
    return {start_span_.line, start_span_.column,
            here_.line == start_span_.line ? here_.column - start_span_.column : 1};
  }

  void emit(Token::Kind kind, std::string_view text) {
    result_.tokens.push_back({kind, text, span()});
    after_last_token_ = {here_.line, here_.column, 1};
  }

  void invalid(std::string why) { emit(Token::Invalid, tree_.keep(std::move(why))); }

  void start_line() {
    std::string_view indentation = rest().substr(0, rest().find_first_not_of(kBlanks));
    advance(indentation.size());
    if (peek() == '\n' || peek() == '#' || peek() == '\0') return;
    indentation.remove_prefix(margin_);
    indentation.remove_prefix(indentation.rfind('\f') + 1);
    result_.tokens.push_back({Token::Line, indentation, after_last_token_});
  }

  void token() {
    const char c = peek();
    const Character character = first_character(rest());
    if (c == '\n') {
      advance();
      start_line();
    } else if (kBlanks.find(c) != std::string_view::npos) {
      advance();
    } else if (c == '\\' && peek(1) == '\n' && peek(2) != '\0') {
      advance(2);
    } else if (c == '#') {
      comment();
    } else if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
      number();
    } else if (c == '"' || c == '\'') {
      string("");
    } else if (is_name_character(character.code)) {
      word();
    } else {
      advance(rest().starts_with("->") ? 2 : character.size);
      if (character.code > ' ' && character.code <= '~') return emit(Token::Symbol, spelling());
      invalid(stray_character(character.code, spelling()));
    }
  }

  void comment() {
    constexpr std::string_view kMarker = "netc:";
    advance();
    advance(rest().find_first_not_of(kBlanks));
    const bool is_contract = rest().starts_with(kMarker);
    if (is_contract) advance(kMarker.size());
    start_ = position_;
    start_span_ = here_;
    advance(rest().find('\n'));
    if (is_contract) result_.contracts.push_back({std::string(spelling()), span()});
  }

  void name_characters() {
    while (peek() != '\0' && is_name_character(first_character(rest()).code)) advance(first_character(rest()).size);
  }

  /// Takes whatever might belong to the number, so that `3x` is one mistake.
  void number() {
    const bool hexadecimal = peek() == '0' && (peek(1) | 0x20) == 'x';
    for (name_characters();; name_characters()) {
      const bool in_exponent = !hexadecimal && position_ > start_ && (spelling().back() | 0x20) == 'e';
      const bool is_exponent_sign = in_exponent && (peek() == '-' || peek() == '+');
      if (peek() != '.' && !is_exponent_sign) break;
      advance();
    }
    emit(Token::Number, spelling());
  }

  void word() {
    name_characters();
    if ((peek() == '"' || peek() == '\'') && is_one_of(spelling(), "r R u U b B f F")) return string(spelling());
    if (spelling().size() > kMaxNameBytes) return invalid(formatted("a name has at most {} bytes", kMaxNameBytes));
    emit(is_keyword(spelling()) ? Token::Keyword : Token::Name, spelling());
  }

  void string(std::string_view prefix) {
    const std::string_view quote = rest().substr(0, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
    advance(quote.size());
    const std::size_t first = position_;
    while (!rest().starts_with(quote)) {
      if (peek() == '\0' || (peek() == '\n' && quote.size() == 1)) {
        return invalid(formatted("this string has no closing `{}`", quote));
      }
      advance(peek() == '\\' ? 2 : 1);
    }
    const std::string_view body = text_.substr(first, position_ - first);
    advance(quote.size());

    if (is_one_of(prefix, "b B f F")) return invalid(formatted("a string cannot have the prefix `{}`", prefix));
    if (is_one_of(prefix, "r R")) return emit(Token::String, body);
    std::optional<std::string> value = unescaped(body);
    if (!value) return invalid(R"(this string has a malformed escape; write `\\` for a backslash)");
    emit(Token::String, tree_.keep(std::move(*value)));
  }

  std::string_view text_;
  SyntaxTree& tree_;
  std::size_t margin_;
  std::size_t position_ = 0;
  std::size_t start_ = 0;
  Span here_{1, 1};
  Span start_span_;
  Span after_last_token_{1, 1, 1};
  Tokens result_;
};

/// Marks the brackets that have no proper partner. Gives 1 for each token that opens a pair, and -1 for its closer.
std::vector<int> match_brackets(std::vector<Token>& tokens, SyntaxTree& tree) {
  std::vector<std::size_t> open;
  std::vector<int> depth_change(tokens.size());
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token& token = tokens[i];
    if (token.kind != Token::Symbol) continue;
    if (kOpeners.find(token.text) != std::string_view::npos) open.push_back(i);
    if (open.size() > kMaxBrackets) {
      fail_at(token.span, Code::Resource, formatted("brackets nest more than {} deep", kMaxBrackets));
    }
    const std::size_t pair = kClosers.find(token.text);
    if (pair == std::string_view::npos) continue;
    const auto reject = [&](std::string why) { token = {Token::Invalid, tree.keep(std::move(why)), token.span}; };
    if (open.empty()) {
      reject(formatted("this `{}` closes nothing", token.text));
      continue;
    }
    if (const Token& opener = tokens[open.back()]; opener.text[0] != kOpeners[pair]) {
      reject(formatted("this `{}` does not match the `{}` at {}:{}", token.text, opener.text, opener.span.line,
                       opener.span.column));
    }
    depth_change[open.back()] = 1;
    depth_change[i] = -1;
    open.pop_back();
  }
  for (const std::size_t i : open) tokens[i].kind = Token::Unclosed;
  return depth_change;
}

/// An unclosed bracket joins no lines, so that the next ones still parse.
void drop_bracketed_lines(std::vector<Token>& tokens, const std::vector<int>& depth_change) {
  std::size_t kept = 0;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += depth_change[i];
    if (depth == 0 || tokens[i].kind != Token::Line) tokens[kept++] = tokens[i];
  }
  tokens.resize(kept);
}

}  // namespace

std::size_t margin_of(std::string_view text) {
  std::optional<std::string_view> margin;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = text.substr(start, end - start);
    if (const std::size_t width = line.find_first_not_of(" \t"); width != std::string_view::npos) {
      const std::string_view indentation = line.substr(0, width);
      if (!margin) margin = indentation;
      margin = margin->substr(0, std::ranges::mismatch(*margin, indentation).in1 - margin->begin());
    }
    start = end + 1;
  }
  return margin ? margin->size() : 0;
}

Tokens tokenize(std::string_view text, SyntaxTree& tree) {
  Tokens result = Lexer(text, tree).run();
  drop_bracketed_lines(result.tokens, match_brackets(result.tokens, tree));
  return result;
}

bool is_keyword(std::string_view word) {
  return is_one_of(word,
                   "False None True and as assert async await break class continue def del elif else except finally "
                   "for from global if import in is lambda nonlocal not or pass raise return try while with yield");
}

}  // namespace netc
