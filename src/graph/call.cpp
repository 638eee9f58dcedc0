#include "graph/call.h"

#include <algorithm>
#include <cmath>

#include "lang/literals.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr std::size_t kMaxListItems = 32;
constexpr std::size_t kMaxTextBytes = 16384;

std::string article(std::string_view noun) { return formatted("{} {}", noun[0] == 'i' ? "an" : "a", noun); }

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
        return bounded(value);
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
  [[noreturn]] void wrong_type(const std::string& found, std::string help = {}) const {
    const std::string wanted = arg_.kind == Arg::Flag ? "`True` or `False`" : article(arg_.type_name());
    reject(Code::Argument, span_, formatted("`{}` must be {}, not {}", arg_.name, wanted, found), std::move(help));
  }

  [[nodiscard]] double bounded(const Expr& number) const {
    const double value = number.real;
    const bool low = arg_.min_excluded ? value <= arg_.min : value < arg_.min;
    const bool high = arg_.max_excluded ? value >= arg_.max : value > arg_.max;
    if (!low && !high) return value;
    Arg broken = arg_;
    if (low && arg_.max > 1e9) broken.max = Arg::kUnbounded;  // Too large to be worth a mention.
    const std::string found = number.kind == Expr::Integer ? to_string(number.integer) : to_string(value);
    reject(Code::Argument, span_, formatted("`{}` must be {}, not {}", arg_.name, broken.range_text(), found),
           value == -1 && arg_.presence == Arg::Inferable ? "leave it out to have it inferred" : "");
  }

  [[nodiscard]] Index integer(const Expr& value) const {
    if (value.kind == Expr::HugeInteger) reject(Code::Resource, span_, formatted("`{}` is past 63 bits", arg_.name));
    if (value.kind != Expr::Integer) {
      const bool wants_inference = value.kind == Expr::None && arg_.presence == Arg::Inferable;
      const bool wants_same = value.kind == Expr::Text && value.text == "same";
      wrong_type(describe(value), wants_inference ? "leave it out to have it inferred"
                                  : wants_same ? "to keep the size, pad by 1 for a kernel of 3, by 2 for 5, and so on"
                                               : "");
    }
    static_cast<void>(bounded(value));
    return value.integer;
  }

  [[nodiscard]] std::string text(const Expr& value) const {
    if (value.kind != Expr::Text) wrong_type(describe(value));
    if (value.text.size() > kMaxTextBytes) {
      reject(Code::Resource, span_, formatted("`{}` is longer than {} bytes", arg_.name, kMaxTextBytes));
    }
    if (!arg_.choices.empty() && !is_one_of(value.text, arg_.choices)) {
      reject(Code::Argument, span_,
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
      reject(Code::Resource, span_, formatted("`{}` has more than {} items", arg_.name, kMaxListItems));
    }
    std::vector<Item> items;
    items.reserve(value.items.size());
    for (const Expr& each : value.items) items.push_back((this->*item)(each));
    return items;
  }

  const Arg& arg_;
  Span span_;
};

class ArgumentBinder {
 public:
  ArgumentBinder(Node& node, NodeDraft& draft) : op_(*node.op), node_(node), spans_(draft.argument_spans) {
    node.values.resize(op_.args.size());
    spans_.resize(op_.args.size());
  }

  void positional(std::span<const Given> given) {
    if (given.empty()) return;
    std::vector<std::string_view> names = words_of(op_.other_positional_order);
    if (names.size() != given.size()) {
      names.clear();
      for (const Arg& arg : op_.args) {
        if (arg.is_positional) names.push_back(arg.name);
      }
    }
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
    if (given.value.kind != Operand::Literal || given.value.literal->kind != Expr::Text) {
      reject(Code::Argument, span, "`policy` must be a string, not " + describe(given.value));
    }
    const std::string_view name = given.value.literal->text;
    const auto found = std::ranges::find(op_.policies, name, &Policy::name);
    if (found == op_.policies.end()) {
      const auto names = words_in(op_.policies, &Policy::name);
      reject(Code::PolicyConflict, span,
             formatted("`{}` has no policy {}{}", op_.name, code_quote(name), did_you_mean(name, names)),
             names.empty() ? "" : "it has " + quoted_list(names, "and"));
    }
    node_.policy = found->name;
    for (const auto& [argument, number] : found->settings) {
      const std::size_t at = position(argument);
      const ArgValue required = op_.args[at].or_else(static_cast<double>(number)).default_value();
      if (spans_[at].line > 0 && node_.values[at] != required) {
        reject(Code::PolicyConflict, spans_[at],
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
      if (!std::holds_alternative<std::monostate>(node_.values[i])) continue;
      if (arg.name == "input_count") {
        node_.values[i] = std::ssize(node_.inputs);
      } else if (arg.presence == Arg::Required) {
        throw Failure(Diagnostic{Code::Argument, formatted("`{}` needs the argument `{}`", op_.name, arg.name)}.help(
            formatted("add `{}=...`: {}", arg.name, arg.help)));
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
    if (spans_[at].line > 0) reject(Code::Argument, span, formatted("`{}` is already given by position", name));
    node_.values[at] = Converter(op_.args[at], span).convert(value);
    spans_[at] = span;
  }

  /// `reshape(2, 3)` means `reshape((2, 3))`.
  void spread(std::string_view name, std::span<const Given> given) {
    Span span = given.front().written->span;
    const Span last = given.back().written->span;
    if (last.line == span.line) span.length = last.column + last.length - span.column;
    Expr list{Expr::Tuple};
    for (const Given& each : given) {
      const bool whole =
          each.value.kind != Operand::Literal || (given.size() == 1 && each.value.literal->is_sequence());
      if (whole) return set(name, each.value, each.written->span);
      list.items.push_back(*each.value.literal);
    }
    set(name, {Operand::Literal, &list}, span);
  }

  [[nodiscard]] std::vector<std::string_view> names(bool keyword_only) const {
    std::vector<std::string_view> result;
    for (const Arg& arg : op_.args) {
      if (arg.name != "input_count" && !(keyword_only && arg.is_positional)) result.push_back(arg.name);
    }
    return result;
  }

  [[noreturn]] void too_many(const std::vector<std::string_view>& taken, const Given& extra) const {
    if (extra.value.kind != Operand::Literal) {
      reject(Code::Argument, extra.written->span,
             formatted("`{}` takes {}, before any other arguments", op_.name,
                       count_of(std::ssize(node_.inputs), "tensor")),
             extra.value.kind == Operand::Tuple ? "unpack a tuple first: `a, b = ...`" : "");
    }
    Diagnostic error{
        Code::Argument, formatted("`{}` takes no positional arguments", op_.name), {}, extra.written->span};
    if (!taken.empty()) {
      error.message = formatted("`{}` takes only {} by position", op_.name, quoted_list(taken, "and"));
    }
    const auto is_input_width = [](const Arg& arg) { return arg.presence == Arg::Inferable && !arg.is_positional; };
    if (std::ranges::any_of(op_.args, is_input_width)) error.help("unlike in PyTorch, the input's width is inferred");
    if (!names(true).empty()) error.help("these take a keyword: " + quoted_list(names(true), "and"));
    throw Failure(error);
  }

  [[noreturn]] void unknown(const Expr& written) const {
    std::vector<std::string_view> known = names(false);
    constexpr std::size_t kMostListed = 10;
    const std::string help = known.empty()                ? "it takes none"
                             : known.size() > kMostListed ? formatted("`netc ops {}` lists its arguments", op_.name)
                                                          : "it takes " + quoted_list(known, "and");
    for (const std::string_view common : words_of("name policy init trainable tie")) known.push_back(common);
    reject(Code::Argument, written.key_span,
           formatted("`{}` has no argument {}{}", op_.name, code_quote(written.key),
                     did_you_mean_in_catalogue(written.key, known)),
           help);
  }

  const OpDef& op_;
  Node& node_;
  std::vector<Span>& spans_;
};

bool is_leading_tensor(const Given& given) { return !given.written->has_key() && given.value.kind == Operand::Tensor; }

/// Fills the ports that are still -1 from keywords.
void bind_keyword_inputs(std::vector<Given>& given, Node& node) {
  if (given.empty()) return;
  std::unordered_map<std::string_view, TensorId*> ports;
  for (Link& port : node.inputs) ports.emplace(port.name, &port.tensor);
  for (const Given& each : given) {
    const Expr& written = *each.written;
    const auto port = ports.find(written.key);
    if (port == ports.end()) continue;
    if (*port->second >= 0) {
      reject(Code::Binding, written.key_span, formatted("the input `{}` is already given by position", written.key));
    }
    if (each.value.kind != Operand::Tensor) {
      reject(Code::Capture, written.span,
             formatted("the input `{}` must be one tensor, not {}", written.key, describe(each.value)));
    }
    *port->second = each.value.tensors[0];
  }
  std::erase_if(given, [&](const Given& each) { return ports.contains(each.written->key); });
}

/// x0, x1, ...: as many as the call gives.
void name_variadic_inputs(std::vector<Given>& given, std::string_view prefix, Node& node) {
  const auto is_member = [&](const Given& each) {
    const std::string_view key = each.written->key;
    return key.size() > prefix.size() && key.starts_with(prefix) &&
           key.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
  };
  const Index count =
      std::ranges::find_if_not(given, is_leading_tensor) - given.begin() + std::ranges::count_if(given, is_member);
  if (count < 2) {
    reject(Code::Binding, {}, formatted("`{}` needs two tensors or more", node.op->name),
           formatted("name each of them, with no list around them: `{}(a, b)`", node.op->name));
  }
  const std::optional<Given> stated = take_keyword(given, "input_count");
  const Expr* number = stated ? stated->value.literal : nullptr;
  if (stated && (number == nullptr || number->kind != Expr::Integer || number->integer != count)) {
    reject(Code::Binding, stated->written->span, formatted("`input_count` must be {}, the number of tensors", count));
  }
  for (Index i = 0; i < count; ++i) node.inputs.push_back({formatted("{}{}", prefix, i), -1});
}

}  // namespace

void reject(Code code, Span span, std::string message, std::string help) {
  Diagnostic error{code, std::move(message), {}, span};
  if (!help.empty()) error.help(std::move(help));
  throw Failure(error);
}

std::string describe(const Operand& operand) {
  if (operand.kind == Operand::Literal) return describe(*operand.literal);
  return operand.kind == Operand::Tuple ? "a tuple of " + count_of(std::ssize(operand.tensors), "tensor") : "a tensor";
}

std::optional<Given> take_keyword(std::vector<Given>& given, std::string_view keyword) {
  const auto found = std::ranges::find(given, keyword, [](const Given& each) { return each.written->key; });
  if (found == given.end()) return {};
  Given taken = std::move(*found);
  given.erase(found);
  return taken;
}

void bind_inputs(std::vector<Given>& given, const TensorId* current, Node& node, const NodeDraft& draft) {
  const std::vector<Signature::Port>& ports = draft.signature->inputs;
  if (ports[0].variadic) {
    name_variadic_inputs(given, ports[0].name, node);
  } else {
    for (const Signature::Port& port : ports) node.inputs.push_back({std::string(port.name), -1});
  }
  std::size_t taken = 0;
  for (; taken < std::min(given.size(), node.inputs.size()) && is_leading_tensor(given[taken]); ++taken) {
    node.inputs[taken].tensor = given[taken].value.tensors[0];
  }
  given.erase(given.begin(), given.begin() + static_cast<Index>(taken));
  bind_keyword_inputs(given, node);

  const auto missing = std::ranges::find(node.inputs, -1, &Link::tensor);
  if (missing == node.inputs.end()) return;
  const std::string_view op = node.op->name;
  if (node.inputs.size() > 1) {
    const auto names = words_in(node.inputs, &Link::name);
    reject(
        Code::Binding, {}, formatted("`{}` lacks its input `{}`", op, missing->name),
        formatted("it takes {}; only an operator with one input uses the current tensor", quoted_list(names, "and")));
  }
  if (current == nullptr) {
    reject(Code::Current, {}, formatted("`{}` has no input: the call before it gave a tuple of results", op),
           formatted("unpack them, as in `a, b = ...`, and pass one: `{}(a)`", op));
  }
  missing->tensor = *current;
}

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
