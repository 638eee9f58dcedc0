#include "lang/checker.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/wording.h"
#include "lang/advice.h"
#include "lang/literals.h"
#include "lang/spelling.h"

namespace netc {
namespace {

Index calls_in(const Expr& expr) {
  Index calls = expr.kind >= Expr::Call && expr.kind != Expr::InitializerCall ? 1 : 0;
  for (const Expr& item : expr.items) calls += calls_in(item);
  return calls;
}

/// For a value that is no tensor.
std::string advice_on_assigned(const Expr& value) {
  if (!value.is_sequence()) return "an UPPERCASE name can hold one number, string or flag: `WIDTH = 64`";
  if (calls_in(value) > 0) return "calls run in sequence by themselves: put each on its own line";
  return "write the values where they are used: `for width in (64, 32):`";
}

class Checker {
 public:
  Checker(const SyntaxTree& tree, std::span<const std::string_view> operators, DiagnosticList& diagnostics)
      : operators_(operators), diagnostics_(diagnostics), unparsed_lines_(diagnostics.lines()) {
    for (std::size_t i = 0; i < operators.size(); ++i) operator_positions_.emplace(operators[i], i);
    for (const Statement& s : tree.statements) {
      if (s.kind == Statement::Macro) top_level_macros_.emplace(s.target.text, s.span);
    }
  }

  [[nodiscard]] bool runnable() const { return unparsed_lines_.empty() && !broken_; }

  /// Returns how many calls they make, counting that of a macro as one.
  Index statements(std::vector<Statement>& list) {
    Index calls = 0;
    for (Statement& each : list) {
      if (diagnostics_.full()) {
        broken_ = true;
        break;
      }
      calls = std::min(calls + statement(each), Statement::kManyCalls);
    }
    return calls;
  }

 private:
  Diagnostic& error(Span span, std::string message, Code code = Code::Syntax) {
    broken_ = true;
    if (std::ranges::count(unparsed_lines_, span.line) > 0) return unreported_ = {};
    return diagnostics_.add({code, std::move(message), {}, span});
  }

  /// For what a line that did not parse might have supplied: a call, or a constant.
  Diagnostic& error_if_complete(Span span, std::string message) {
    return unparsed_lines_.empty() ? error(span, std::move(message)) : unreported_ = {};
  }

  Index statement(Statement& s) {
    switch (s.kind) {
      case Statement::Loop: return loop(s);
      case Statement::Macro: macro(s); return 0;
      case Statement::Assignment: assignment(s); break;
      case Statement::Return:
        if (s.value.span.line > 0) tensors(s.value);
        break;
      default: call_statement(s.value);
    }
    return calls_in(s.value);
  }

  void call_statement(Expr& value) {
    if (value.kind == Expr::Call) return call(value);
    Diagnostic& problem = error(value.span, "a statement must be a call or an assignment, not " + describe(value));
    if (value.kind == Expr::Text) problem.help("a comment starts with `#`");
    if (value.kind == Expr::Tuple) problem.help("separate calls with `/`, `;` or a new line, and not with commas");
    if (value.kind != Expr::Name) return;
    const bool callable = operator_positions_.contains(value.text) || macros_.contains(value.text);
    problem.help(callable ? "call it: " + code_quote(formatted("{}()", value.text))
                          : "to make it the result, write " + code_quote(formatted("out = {}", value.text)));
  }

  /// A name that is about to be given a meaning. Returns whether it may have one.
  bool declarable(const Expr& name, Span statement) {
    const Span span = name.span.line == statement.line ? name.span : statement;
    if (name.kind != Expr::Name) {
      error(span, "expected a name, found " + describe(name));
    } else if (name.text.starts_with("__")) {
      error(span, "a name cannot start with two underscores");
    } else if (operator_positions_.contains(name.text)) {
      error(span, code_quote(name.text) + " is an operator, so it cannot name anything else", Code::Name);
    } else if (name.text == "range") {
      error(span, "`range` is reserved for loops");
    } else if (const auto found = constants_.find(name.text); found != constants_.end()) {
      error(span, code_quote(name.text) + " is a constant, so it cannot change", Code::Binding)
          .note("it is defined here", found->second->span);
    } else {
      return true;
    }
    return false;
  }

  void distinct_names(const std::vector<Expr>& names, Span statement) {
    std::unordered_set<std::string_view> seen;
    for (const Expr& name : names) {
      if (name.kind == Expr::Name && name.text != "_" && !seen.insert(name.text).second) {
        error(name.span, code_quote(name.text) + " appears twice");
      }
      declarable(name, statement);
    }
  }

  void assignment(Statement& s) {
    if (s.target.is_sequence() && !s.target.items.empty()) {
      distinct_names(s.target.items, s.span);
    } else if (!declarable(s.target, s.span)) {
      if (s.value.is_scalar()) return;
    } else if (is_uppercase(s.target.text)) {
      substitute_constant(s.value);
      if (s.value.is_scalar()) {
        s.kind = Statement::Constant;
        constants_.emplace(s.target.text, &s);
        return;
      }
    }
    tensors(s.value);
  }

  Index loop(Statement& s) {
    if (s.value.kind == Expr::Tuple) {
      declarable(s.target, s.span);
      for (Expr& item : s.value.items) {
        substitute_constant(item);
        if (!item.is_scalar()) {
          error_if_complete(item.span, "a loop runs over literals and constants, not " + describe(item));
        }
      }
      s.repeats = std::ssize(s.value.items);
    } else {
      s.repeats = range_count(s);
    }
    const Index calls = statements(s.body);
    if (calls == 0) error_if_complete(s.span, "this loop's body calls no operator");
    return s.calls = std::min(calls * s.repeats, Statement::kManyCalls);
  }

  Index range_count(Statement& s) {
    Expr& range = s.value;
    if (range.kind != Expr::Call || range.text != "range") {
      error(range.span, "a loop runs over `range(N)` or a tuple, not " + describe(range))
          .help("write a tuple in round brackets: `for width in (64, 32):`");
    } else if (s.target.kind != Expr::Name || s.target.text != "_") {
      error(s.target.span, "a loop over `range` has no variable")
          .help("write `for _ in range(N):`, or list the values: `for width in (64, 32):`");
    } else if (range.items.size() != 1 || range.items[0].has_key()) {
      error(range.span, "`range` takes one argument, the number of repeats");
    } else {
      Expr& count = range.items[0];
      substitute_constant(count);
      if (count.is_number() && count.kind != Expr::Real && count.real > 0 && !count.is_signed) {
        return static_cast<Index>(std::min<double>(count.real, Statement::kManyCalls));
      }
      error_if_complete(count.span, "`range` takes a positive integer or such a constant, not " + describe(count));
    }
    return 1;
  }

  void macro(Statement& s) {
    const std::string_view name = s.target.text;
    declarable(s.target, s.span);
    distinct_names(s.target.items, s.span);
    if (name == "_" || std::ranges::count(s.target.items, "_", &Expr::text) > 0) {
      error(s.span, "`_` cannot name a macro or a parameter");
    }
    if (const auto found = macros_.find(name); found != macros_.end()) {
      error(s.target.span, "there is already a macro " + code_quote(name), Code::Name)
          .note("it is defined here", found->second->span);
    }
    current_macro_ = &s;
    if (statements(s.body) == 0) error_if_complete(s.span, "this macro's body calls no operator");
    current_macro_ = nullptr;
    macros_.emplace(name, &s);
  }

  /// What is assigned or returned.
  void tensors(Expr& value) {
    const auto may_be_tensor = [](const Expr& e) { return e.kind == Expr::Name || e.kind == Expr::Call; };
    if (may_be_tensor(value)) return argument(value);
    if (value.kind == Expr::Tuple && !value.items.empty() && std::ranges::all_of(value.items, may_be_tensor)) {
      for (Expr& item : value.items) argument(item);
      return;
    }
    error(value.span, "only tensors can be assigned or returned, not " + describe(value))
        .help(advice_on_assigned(value));
  }

  void argument(Expr& value) {
    if (value.kind == Expr::Call) return call(value);
    if (value.kind != Expr::Name) {
      literal(value, value);
      return;
    }
    if (value.text == "_") error(value.span, "`_` discards a value, so it cannot be read");
    if (value.text == "range") error(value.span, "`range` is reserved for loops");
    if (value.text.starts_with("__")) error(value.span, "a name cannot start with two underscores");
    substitute_constant(value);
  }

  void call(Expr& value) {
    if (const auto macro = macros_.find(value.text); macro != macros_.end()) {
      value.kind = Expr::MacroCall;
      value.macro = macro->second;
    } else if (const auto op = operator_positions_.find(value.text); op != operator_positions_.end()) {
      value.kind = Expr::OperatorCall;
      value.integer = op->second;
    } else {
      value.kind = Expr::UnknownCall;
      if (!diagnostics_.full()) unknown_call(value);
    }
    for (Expr& item : value.items) argument(item);
  }

  void unknown_call(const Expr& value) {
    const std::string name = code_quote(value.text);
    const Span span{value.span.line, value.span.column, static_cast<int>(value.text.size())};
    if (current_macro_ != nullptr && current_macro_->target.text == value.text) {
      error(current_macro_->span, "the macro " + name + " calls itself").note("the call is here", value.span);
    } else if (value.text == "range") {
      error(span, "`range` is reserved for loops").help("write `for _ in range(N):`");
    } else if (const auto later = top_level_macros_.find(value.text); later != top_level_macros_.end()) {
      error(span, "the macro " + name + " is called before it is defined").note("it is defined here", later->second);
    } else {
      unknown_operator(value.text, span);
    }
  }

  /// Unlike other mistakes, it leaves the tree fit to run, so that the other calls are checked too.
  void unknown_operator(std::string_view name, Span span) {
    std::vector<std::string_view> known(operators_.begin(), operators_.end());
    for (const auto& entry : macros_) known.push_back(entry.first);
    const std::string_view advice = advice_on_operator(name);
    const std::string suggestion = advice.empty() ? did_you_mean_in_catalogue(name, known) : "";
    Diagnostic& problem = diagnostics_.error(Code::Syntax, span, "unknown operator {}{}", code_quote(name), suggestion);
    if (!advice.empty()) {
      problem.help(std::string(advice));
    } else if (is_one_of(name, kInitializerNames)) {
      problem.help(formatted(R"(an initialiser goes in a dictionary: `init={{"weight": {}()}}`)", name));
    } else if (name.find('.') != std::string_view::npos) {
      problem.help("an operator is called by its bare name, with any tensor as an argument: `relu(h)`");
    } else if (suggestion.empty()) {
      problem.help("`netc ops` lists the operators");
    }
  }

  /// Returns whether `value`, which is `whole` or a part of that argument, is one. Only its first fault is reported.
  bool literal(Expr& value, const Expr& whole) {
    substitute_constant(value);
    if (value.kind == Expr::Name || value.kind == Expr::Call) {
      error_if_complete(value.span, "only literals and UPPERCASE constants can stand here, not " + describe(value))
          .help(whole.has_key()
                    ? "a variable can only be a whole argument: `kernel_size=k`"
                    : "tensors and variables are passed one by one, with no brackets around them: `concat(a, b)`");
      return false;
    }
    const bool holds_initializers = &value == &whole && value.key == "init" && value.kind == Expr::Dict;
    for (Expr& item : value.items) {
      if (holds_initializers && item.kind == Expr::Call) {
        initializer(item);
      } else if (!literal(item, whole)) {
        return false;
      }
    }
    return true;
  }

  void initializer(Expr& value) {
    value.kind = Expr::InitializerCall;
    if (!is_one_of(value.text, kInitializerNames)) {
      const std::vector<std::string_view> names = words_of(kInitializerNames);
      error(value.span, "unknown initialiser " + code_quote(value.text) + did_you_mean_in_catalogue(value.text, names))
          .help("give a number to fill the parameter with, or call " + quoted_list(names, "or"));
    }
    if (!value.items.empty() && !value.items[0].has_key()) {
      error(value.span, "an initialiser takes only keyword arguments, as in `normal(std=0.02)`");
    }
    for (Expr& item : value.items) literal(item, value);
  }

  void substitute_constant(Expr& value) const {
    if (value.kind != Expr::Name) return;
    const auto found = constants_.find(value.text);
    if (found == constants_.end()) return;
    const Expr& constant = found->second->value;
    value.kind = constant.kind;
    value.integer = constant.integer;
    value.real = constant.real;
    value.text = constant.text;
  }

  std::span<const std::string_view> operators_;
  DiagnosticList& diagnostics_;
  std::vector<int> unparsed_lines_;  ///< The parser has reported these, and one mistake a line is enough.
  bool broken_ = false;
  Diagnostic unreported_{};
  std::unordered_map<std::string_view, Index> operator_positions_;
  std::unordered_map<std::string_view, const Statement*> constants_;
  std::unordered_map<std::string_view, const Statement*> macros_;  ///< Those defined so far.
  std::unordered_map<std::string_view, Span> top_level_macros_;
  const Statement* current_macro_ = nullptr;
};

}  // namespace

bool is_uppercase(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto may_be_upper = [](char c) { return (c >= 'A' && c <= 'Z') || static_cast<unsigned char>(c) >= 0x80; };
  return std::ranges::none_of(name, is_lower) && std::ranges::any_of(name, may_be_upper);
}

bool check(SyntaxTree& tree, std::span<const std::string_view> operators, DiagnosticList& diagnostics) {
  Checker checker(tree, operators, diagnostics);
  checker.statements(tree.statements);
  return checker.runnable();
}

}  // namespace netc
