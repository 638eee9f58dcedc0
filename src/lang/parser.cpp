#include "lang/parser.h"

#include <cmath>
#include <unordered_set>
#include <utility>

#include "base/wording.h"
#include "lang/advice.h"
#include "lang/literals.h"

namespace netc {
namespace {

constexpr int kMaxLoops = 16;

[[noreturn]] void reject(Span span, std::string message, std::string_view help = {}) {
  fail_at(span, Code::Syntax, std::move(message), help);
}

/// As in Python, an order of lines must not depend on the width of a tab, so it is measured with two.
struct Indentation {
  int narrow = 0;
  int wide = 0;

  explicit Indentation(std::string_view blanks) : narrow(static_cast<int>(blanks.size())) {
    for (const char c : blanks) wide = c == '\t' ? (wide / 8 + 1) * 8 : wide + 1;
  }
  bool operator==(const Indentation&) const = default;
  [[nodiscard]] bool inside(const Indentation& outer) const { return narrow > outer.narrow && wide > outer.wide; }
};

/// Gives a variable another value for as long as it lives.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), outer_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = outer_; }

 private:
  T& variable_;
  T outer_;
};

class Parser {
 public:
  Parser(std::span<const Token> tokens, SyntaxTree& tree, DiagnosticList& diagnostics)
      : next_(tokens.data()), tree_(tree), diagnostics_(diagnostics) {}

  // lines = { [ "/" ] ( loop | macro | simple_line | NEWLINE ) }
  std::vector<Statement> lines(Indentation level) {
    const Scoped block(level_, level);
    std::vector<Statement> statements;
    while (next_->kind == Token::Line && Indentation(next_->text).wide >= level_.wide && !diagnostics_.full()) {
      const Indentation indentation(take().text);
      try {
        if (indentation != level_) misaligned(indentation.inside(level_), statements);
        if (accept("/")) after_slash_ = true;
        if (next_->is("for")) {
          statements.push_back(loop());
        } else if (next_->is("def") || next_->is("@")) {
          macro(statements);
        } else if (!next_->ends_line()) {
          simple_line(statements);
        }
      } catch (const Failure& failure) {
        if (failure.diagnostics.front().code == Code::Resource) throw;
        diagnostics_.add(failure.diagnostics.front());
        while (in_statement(next_)) ++next_;
      }
    }
    return statements;
  }

 private:
  const Token& take() { return *next_++; }

  bool accept(std::string_view word) {
    if (!next_->is(word)) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view word, std::string_view help = {}) {
    if (!accept(word)) unexpected(code_quote(word), help);
  }

  [[noreturn]] void unexpected(std::string_view wanted, std::string_view help = {}) const {
    reject_if_malformed();
    const Token& token = *next_;
    if (token.ends_line()) reject(token.span, formatted("expected {}, found the end of the line", wanted), help);
    const std::string found = token.kind == Token::String ? "a string" : code_quote(token.text);
    reject(token.span, formatted("expected {}, found {}", wanted, found),
           help.empty() ? advice_on_token(next_[-1], token, next_[1]) : help);
  }

  /// What the lexer found wrong. A bracket is blamed last: an unfinished string, say, may be hiding its closer.
  void reject_if_malformed() const {
    if (next_->kind != Token::Unclosed && next_->kind != Token::Invalid) return;
    for (const Token* later = next_; in_statement(later); ++later) {
      if (later->kind == Token::Invalid) reject(later->span, std::string(later->text));
    }
    reject(next_->span, formatted("this `{}` is never closed", next_->text));
  }

  [[noreturn]] void misaligned(bool deeper, const std::vector<Statement>& earlier) const {
    if (!deeper) reject(next_->span, "this line mixes tabs and spaces differently from the lines around it");
    if (!earlier.empty() && !earlier.back().body.empty()) {
      reject(next_->span, "this line's indentation matches no block that is open");
    }
    reject(next_->span, "this line is indented, but no `for` or `def` opens a block", "line it up with the line above");
  }

  /// Whether a token belongs to the statement being read, with the lines that are indented under it.
  [[nodiscard]] bool in_statement(const Token* token) const {
    if (token->kind != Token::Line) return token->kind != Token::End;
    return Indentation(token->text).wide > level_.wide || token[1].is("else") || token[1].is("elif");
  }

  /// Whether the next token starts a line of the present block.
  [[nodiscard]] bool at_next_line() const { return next_->kind == Token::Line && Indentation(next_->text) == level_; }

  /// From `start` to the last token taken.
  [[nodiscard]] Span since(Span start) const { return start.through(next_[-1].span); }

  /// IGNORED: up to one of `ends` outside brackets, or the end of the line.
  void ignore_until(std::string_view ends) {
    const Token* first = next_;
    for (int depth = 0; !next_->ends_line(); ++next_) {
      reject_if_malformed();
      if (next_->kind != Token::Symbol) continue;
      if (depth == 0 && is_one_of(next_->text, ends)) break;
      depth += static_cast<int>(is_one_of(next_->text, "( [ {")) - static_cast<int>(is_one_of(next_->text, ") ] }"));
    }
    if (next_ == first) unexpected("a value");
  }

  // block = ":" ( simple_line | NEWLINE INDENT lines DEDENT )
  std::vector<Statement> block() {
    expect(":", next_->ends_line() ? "a `for` or `def` line ends with a colon" : "");
    std::vector<Statement> body;
    if (!next_->ends_line()) {
      simple_line(body);
    } else if (next_->kind == Token::Line && Indentation(next_->text).inside(level_)) {
      body = lines(Indentation(next_->text));
    } else {
      reject(next_->kind == Token::Line ? next_[1].span : next_->span, "expected an indented block after `:`");
    }
    return body;
  }

  // loop = "for" expression "in" expressions block
  Statement loop() {
    Statement result{Statement::Loop, take().span};
    result.follows_slash = std::exchange(after_slash_, false);
    result.target = expression();
    if (next_->is(",")) {
      reject(next_->span, "a loop has only one variable", "to vary several values, call a macro once for each set");
    }
    expect("in");
    result.value = expressions();
    result.span = since(result.span);
    const Scoped nested(loops_, loops_ + 1);
    if (loops_ > kMaxLoops) {
      fail_at(result.span, Code::Resource, formatted("loops nest more than {} deep", kMaxLoops));
    }
    result.body = block();
    if (next_->kind == Token::Line && next_[1].is("else") && next_[2].is(":")) {
      reject(next_[next_[3].kind == Token::Line ? 4 : 3].span, "a loop cannot have an `else` block");
    }
    return result;
  }

  // macro     = { decorator } "def" NAME "(" [ parameter { "," parameter } [ "," ] ] ")" [ "->" IGNORED ] block
  // decorator = "@" IGNORED NEWLINE
  // parameter = NAME [ ( ":" | "=" ) IGNORED ]
  void macro(std::vector<Statement>& statements) {
    for (Span decorator = next_->span; accept("@"); decorator = next_->span) {
      ignore_until("");
      if (!at_next_line() || !(next_[1].is("def") || next_[1].is("@"))) {
        reject(decorator, "a decorator needs a `def` on the next line");
      }
      ++next_;
    }
    after_slash_ = false;
    const Span start = take().span;
    if (in_macro_) reject(start, "a macro cannot be defined inside another", "move it to the top level");
    // It is listed at once, so that a mistake further on does not make its calls look unknown.
    Statement& result = statements.emplace_back(Statement{Statement::Macro, start, name("the macro's name")});
    expect("(", "a macro has brackets even without parameters: `def block():`");
    list_until(")", [&] {
      result.target.items.push_back(name("a parameter's name"));
      if (accept(":") || accept("=")) ignore_until(", )");
    });
    result.span = since(start);
    if (accept("->")) ignore_until(":");
    const Scoped nested(in_macro_, true);
    result.body = block();
  }

  // simple_line = simple { separator simple } [ separator ] NEWLINE
  void simple_line(std::vector<Statement>& statements) {
    do {
      statements.push_back(simple());
      statements.back().follows_slash = after_slash_;
      after_slash_ = accept("/");
    } while ((after_slash_ || accept(";")) && !next_->ends_line());
  }

  [[nodiscard]] bool at_statement_end() const { return next_->ends_line() || next_->is(";") || next_->is("/"); }

  // simple = "return" [ expressions ] | expressions [ "=" expressions ]
  Statement simple() {
    Statement result{Statement::Call, next_->span};
    if (accept("return")) {
      result.kind = Statement::Return;
      if (!in_macro_) reject(result.span, "`return` is outside any macro", "select the result with `out = ...`");
      if (!at_statement_end()) result.value = expressions();
    } else {
      if (at_statement_end() || next_->kind == Token::Keyword) unexpected("a call or an assignment");
      result.value = expressions();
      if (accept("=")) {
        result.kind = Statement::Assignment;
        result.target = std::exchange(result.value, expressions());
        if (next_->is("=")) reject(next_->span, "a statement can hold only one `=`");
      }
    }
    if (next_->kind == Token::Name || next_->is(",")) unexpected("`/`, `;` or a new line between statements");
    if (!at_statement_end()) unexpected("the end of the statement");
    result.span = since(result.span);
    return result;
  }

  // expressions = expression { "," expression } [ "," ]
  Expr expressions() {
    Expr first = expression();
    if (!next_->is(",")) return first;
    Expr tuple{.kind = Expr::Tuple, .span = first.span};
    tuple.items.push_back(std::move(first));
    while (accept(",") && !at_statement_end() && !next_->is(")") && !next_->is("=") && !next_->is(":")) {
      tuple.items.push_back(expression());
    }
    tuple.span = since(tuple.span);
    return tuple;
  }

  // expression = ( "+" | "-" ) atom | atom [ arguments ]
  Expr expression() {
    const Token& first = *next_;
    if (accept("+") || accept("-")) {
      Expr number = atom();
      if (!number.is_number() || number.is_signed) reject(first.span, "a sign can only stand before a number");
      if (first.is("-")) {
        number.integer = -number.integer;
        number.real = number.kind == Expr::Integer ? static_cast<double>(number.integer) : -number.real;
      }
      number.is_signed = true;
      number.span = since(first.span);
      return number;
    }
    Expr result = atom();
    if (result.kind != Expr::Name) return result;
    join_dotted_callee(result);
    if (accept("(")) {
      arguments(result);
      result.span = since(first.span);
    }
    return result;
  }

  /// `nn.Linear(` parses, so that the checker can name the operator that was meant.
  void join_dotted_callee(Expr& callee) {
    const Token* end = next_;
    while (end->is(".") && end[1].kind == Token::Name) end += 2;
    if (end == next_ || !end->is("(")) return;
    std::string dotted(callee.text);
    while (next_ != end) dotted += take().text;
    callee.text = tree_.keep(std::move(dotted));
  }

  // arguments = "(" [ argument { "," argument } [ "," ] ] ")"
  // argument  = [ NAME "=" ] expression
  void arguments(Expr& call) {
    call.kind = Expr::Call;
    std::unordered_set<std::string_view> keys;
    list_until(")", [&] {
      if (next_->kind == Token::Name && next_[1].is("=")) {
        const Expr key = name("");
        expect("=");
        return keyed_item(call, key, keys);
      }
      if (next_->is("*")) reject(next_->span, "arguments cannot be unpacked with `*`", "write each of them out");
      call.items.push_back(expression());
      if (!keys.empty()) reject(call.items.back().span, "a positional argument cannot follow a keyword argument");
    });
  }

  void keyed_item(Expr& parent, const Expr& key, std::unordered_set<std::string_view>& keys) {
    if (!keys.insert(key.text).second) reject(key.span, code_quote(key.text) + " is given twice");
    Expr& item = parent.items.emplace_back(expression());
    item.key = key.text;
    item.key_span = key.span;
  }

  /// [ item { "," item } [ "," ] ] closer
  template <class Item>
  void list_until(std::string_view closer, Item item) {
    while (!accept(closer)) {
      item();
      if (accept(",") || next_->is(closer)) continue;
      const Span last = next_[-1].span;
      if (next_->span.line > last.line && next_->starts_value()) {
        reject({last.line, last.column + last.length, 1}, "expected `,` at the end of this line");
      }
      unexpected(formatted("`,` or `{}`", closer));
    }
  }

  Expr name(std::string_view wanted) {
    if (next_->kind != Token::Name) unexpected(wanted);
    const Token& token = take();
    return {.kind = Expr::Name, .span = token.span, .text = token.text};
  }

  // atom  = NAME | NUMBER | STRING { STRING } | "True" | "False" | "None" | "(" [ expressions ] ")"
  //       | "[" [ expressions ] "]" | "{" [ entry { "," entry } [ "," ] ] "}"
  // entry = atom ":" expression
  Expr atom() {
    const Token& first = *next_;
    Expr result;
    if (first.kind == Token::Number) {
      result = number();
    } else if (first.kind == Token::String) {
      std::string text;
      while (next_->kind == Token::String) text += take().text;
      result = {.kind = Expr::Text, .text = tree_.keep(std::move(text))};
    } else if (accept("True") || accept("False")) {
      result = {.kind = Expr::Flag, .integer = first.is("True") ? 1 : 0};
    } else if (accept("(")) {
      result = next_->is(")") ? Expr{Expr::Tuple} : expressions();
      expect(")");
      if (result.kind != Expr::Tuple) return result;
    } else if (accept("[")) {
      result.kind = Expr::List;
      list_until("]", [&] { result.items.push_back(expression()); });
    } else if (accept("{")) {
      result.kind = Expr::Dict;
      std::unordered_set<std::string_view> keys;
      list_until("}", [&] {
        const Expr key = atom();
        if (key.kind != Expr::Text) reject(key.span, "a dictionary's key must be a string, not " + describe(key));
        expect(":");
        keyed_item(result, key, keys);
      });
    } else if (!accept("None")) {
      return name("a value");
    }
    result.span = since(first.span);
    return result;
  }

  Expr number() {
    const Token& token = take();
    const std::optional<Expr> value = number_value(token.text);
    if (!value) {
      const bool zero_padded = token.text.find_first_not_of("0123456789") == std::string_view::npos;
      reject(token.span, code_quote(token.text) + " is not a number",
             zero_padded ? "drop the leading zeros, and any comma between thousands"
                         : "write all its digits and nothing else; a pair is `(3, 3)`");
    }
    if (value->kind == Expr::Real && std::isinf(value->real)) {
      reject(token.span, code_quote(token.text) + " is too large for a floating-point number");
    }
    return *value;
  }

  const Token* next_;
  SyntaxTree& tree_;
  DiagnosticList& diagnostics_;
  Indentation level_{""};  ///< Of the block being read.
  int loops_ = 0;
  bool in_macro_ = false;
  bool after_slash_ = false;  ///< There has been a `/` since the last statement.
};

}  // namespace

std::vector<Statement> parse(std::span<const Token> tokens, SyntaxTree& tree, DiagnosticList& diagnostics) {
  return Parser(tokens, tree, diagnostics).lines(Indentation(""));
}

}  // namespace netc
