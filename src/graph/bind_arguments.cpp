#include "graph/bind_arguments.h"

#include <algorithm>

#include "base/wording.h"
#include "graph/argument_value.h"
#include "lang/advice.h"
#include "lang/spelling.h"

namespace netc {
namespace {

/// "conv(out_channels, kernel_size=...)": the arguments that a call usually cannot do without.
std::string shortest_call(const OpDef& op) {
  std::vector<std::string> parts;
  for (const Arg& arg : op.args) {
    if (arg.is_positional) {
      parts.emplace_back(arg.name);
    } else if (arg.presence == Arg::Required && arg.name != kInputCount) {
      parts.push_back(formatted("{}=...", arg.name));
    }
  }
  return formatted("{}({})", op.name, join(parts, ", "));
}

class ArgumentBinder {
 public:
  ArgumentBinder(Node& node, NodeDraft& draft) : op_(*node.op), node_(node), spans_(draft.argument_spans) {
    node.values.resize(op_.args.size());
    spans_.resize(op_.args.size());
  }

  void positional(std::span<const Given> given) {
    if (given.empty()) return;
    std::vector<std::string_view> names = words_of(op_.other_positional_order);
    if (names.size() != given.size()) names = op_.positional_names();
    if (!names.empty() && op_.args[position(names[0])].kind == Arg::Integers) return spread(names[0], given);
    if (given.size() > names.size()) too_many(names, given[names.size()]);
    for (std::size_t i = 0; i < given.size(); ++i) set(names[i], given[i].value, given[i].written->span);
  }

  void keyword(const Given& given) {
    const Expr& written = *given.written;
    if (position(written.key) == op_.args.size()) unknown(written);
    set(written.key, given.value, written.span);
  }

  void policy(const Given& given) {
    const Span span = given.written->span;
    if (!given.value.holds(Expr::Text)) {
      fail_at(span, Code::Argument, "`policy` must be a string, not " + describe(given.value));
    }
    const std::string_view name = given.value.literal->text;
    const auto found = std::ranges::find(op_.policies, name, &Policy::name);
    if (found == op_.policies.end()) {
      const auto names = words_in(op_.policies, &Policy::name);
      fail_at(span, Code::PolicyConflict,
              formatted("`{}` has no policy {}{}", op_.name, code_quote(name), did_you_mean(name, names)),
              names.empty() ? "" : "it has " + quoted_list(names, "and"));
    }
    node_.policy = found->name;
    for (const auto& [argument, number] : found->settings) {
      const std::size_t at = position(argument);
      const ArgValue required = op_.args[at].or_else(static_cast<double>(number)).default_value();
      if (spans_[at].line > 0 && node_.values[at] != required) {
        fail_at(spans_[at], Code::PolicyConflict,
                formatted("`{}` is {}, but the policy `{}` makes it {}", argument, to_string(node_.values[at]), name,
                          number),
                "leave out one of the two");
      }
      node_.values[at] = required;
    }
  }

  void fill_defaults() {
    for (std::size_t i = 0; i < op_.args.size(); ++i) {
      const Arg& arg = op_.args[i];
      if (!is_open(node_.values[i])) continue;
      if (arg.name == kInputCount) {
        node_.values[i] = std::ssize(node_.inputs);
      } else if (arg.presence == Arg::Required) {
        fail_at(node_.span, Code::Argument, formatted("`{}` needs the argument `{}`", op_.name, arg.name),
                formatted("add `{}=...`: {}", arg.name, arg.help));
      } else {
        node_.values[i] = arg.default_value();
      }
    }
  }

 private:
  [[nodiscard]] std::size_t position(std::string_view name) const {
    return std::ranges::find(op_.args, name, &Arg::name) - op_.args.begin();
  }

  void set(std::string_view name, const Operand& value, Span span) {
    const std::size_t at = position(name);
    if (spans_[at].line > 0) fail_at(span, Code::Argument, formatted("`{}` is already given by position", name));
    node_.values[at] = argument_value(op_.args[at], value, span);
    spans_[at] = span;
  }

  /// `reshape(2, 3)` means `reshape((2, 3))`.
  void spread(std::string_view name, std::span<const Given> given) {
    Expr list{Expr::Tuple};
    for (const Given& each : given) {
      const bool whole =
          each.value.kind != Operand::Literal || (given.size() == 1 && each.value.literal->is_sequence());
      if (whole) return set(name, each.value, each.written->span);
      list.items.push_back(*each.value.literal);
    }
    set(name, Operand::of(list), given.front().written->span.through(given.back().written->span));
  }

  [[nodiscard]] std::vector<std::string_view> names(bool keyword_only) const {
    std::vector<std::string_view> result;
    for (const Arg& arg : op_.args) {
      if (arg.name != kInputCount && !(keyword_only && arg.is_positional)) result.push_back(arg.name);
    }
    return result;
  }

  [[noreturn]] void too_many(const std::vector<std::string_view>& taken, const Given& extra) const {
    if (extra.value.kind != Operand::Literal) {
      fail_at(extra.written->span, Code::Argument,
              formatted("`{}` takes {}, before any other arguments", op_.name,
                        count_of(std::ssize(node_.inputs), "tensor")),
              extra.value.kind == Operand::Tuple ? "unpack a tuple first: `a, b = ...`" : "");
    }
    Diagnostic error{.code = Code::Argument, .span = extra.written->span};
    error.message = taken.empty() ? formatted("`{}` takes no positional arguments", op_.name)
                                  : formatted("`{}` takes only {} by position", op_.name, quoted_list(taken, "and"));
    if (node_.inputs.size() == 1) {
      error.help(formatted("write `{}`: unlike in PyTorch, the input's shape is inferred", shortest_call(op_)));
    }
    if (!names(true).empty()) error.help("these take a keyword: " + quoted_list(names(true), "and"));
    throw Failure(error);
  }

  [[noreturn]] void unknown(const Expr& written) const {
    constexpr std::size_t kMostListed = 10;
    std::vector<std::string_view> known = names(false);
    std::string help(advice_on_keyword(written.key));
    if (help.empty()) {
      help = known.empty()                ? "it takes none"
             : known.size() > kMostListed ? formatted("`netc ops {}` lists its arguments", op_.name)
                                          : "it takes " + quoted_list(known, "and");
    }
    for (const std::string_view common : words_of("name policy init trainable tie")) known.push_back(common);
    fail_at(written.key_span, Code::Argument,
            formatted("`{}` has no argument {}{}", op_.name, code_quote(written.key),
                      did_you_mean_in_catalogue(written.key, known)),
            help);
  }

  const OpDef& op_;
  Node& node_;
  std::vector<Span>& spans_;
};

}  // namespace

void bind_arguments(std::vector<Given>& given, Node& node, NodeDraft& draft) {
  const std::optional<Given> policy = take_keyword(given, "policy");
  const auto keywords = std::ranges::find_if(given, [](const Given& each) { return each.written->has_key(); });
  ArgumentBinder binder(node, draft);
  std::vector<Diagnostic> mistakes;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Failure& failure) {
      mistakes.push_back(failure.diagnostics.front());
    }
  };
  constexpr std::size_t kMostMistakes = 5;
  attempt([&] { binder.positional({given.begin(), keywords}); });
  for (auto each = keywords; each != given.end() && mistakes.size() < kMostMistakes; ++each) {
    attempt([&] { binder.keyword(*each); });
  }
  if (policy) attempt([&] { binder.policy(*policy); });
  if (!mistakes.empty()) throw Failure(mistakes);
  binder.fill_defaults();
  if (node.op->validate != nullptr) node.op->validate(node.args());
}

std::vector<const Operand*> bind_parameters(const Statement& macro, const std::vector<Given>& given) {
  const auto names = words_in(macro.target.items, &Expr::text);
  const auto mismatch = [&](Span span, const std::string& problem) {
    throw Failure(Diagnostic{Code::Argument, code_quote(macro.target.text) + problem, {}, span}.note(
        "it is defined here", macro.span));
  };
  std::vector<const Operand*> values(names.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Expr& written = *given[i].written;
    const std::size_t at = written.has_key() ? std::ranges::find(names, written.key) - names.begin() : i;
    if (at >= names.size() && written.has_key()) {
      mismatch(written.key_span, " has no parameter " + code_quote(written.key) + did_you_mean(written.key, names));
    }
    if (at >= names.size()) mismatch(written.span, " takes " + count_of(std::ssize(names), "argument"));
    if (values[at] != nullptr) mismatch(written.key_span, " is given " + code_quote(written.key) + " twice");
    values[at] = &given[i].value;
  }
  if (const auto missing = std::ranges::find(values, nullptr); missing != values.end()) {
    mismatch({}, " needs a value for " + code_quote(names[missing - values.begin()]) + ": a macro has no defaults");
  }
  return values;
}

}  // namespace netc
