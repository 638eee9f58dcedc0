#include "graph/expand.h"

#include <algorithm>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/wording.h"
#include "graph/bind_arguments.h"
#include "graph/bind_inputs.h"
#include "graph/bind_settings.h"
#include "graph/node_names.h"
#include "graph/variables.h"
#include "lang/checker.h"
#include "lang/literals.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr Index kMaxNodes = 65536;
// These two stop scripts that make few nodes, but would take all the stack or a long time to do so.
constexpr int kMaxDepth = 500;
constexpr Index kMaxSteps = Index{1} << 22;

/// Past a limit. Unlike a Failure, it ends the whole expansion.
struct Overrun {
  Diagnostic diagnostic;
};

/// Whether a `/` leads from an assignment to a call that has none, as in `h = linear(8) / relu()`.
bool continues_assignment(const Statement& before, const Statement& s) {
  const Statement* first = &s;
  while (first->kind == Statement::Loop && !first->body.empty()) first = &first->body.front();
  return before.kind == Statement::Assignment && s.follows_slash && first->kind == Statement::Call;
}

/// `chain` starts at the assignment. A reader could take its name for the first call's result or for the last's.
Diagnostic ambiguous_assignment(std::span<const Statement> chain) {
  constexpr std::size_t kLongest = 200;
  const std::string name = source_text(chain[0].target);
  std::vector<std::string> calls{shortened(source_text(chain[0].value), kLongest)};
  for (const Statement& s : chain.subspan(1)) {
    if (s.kind != Statement::Call || !s.follows_slash) break;
    calls.push_back(shortened(source_text(s.value), kLongest));
  }
  Diagnostic error{Code::Syntax,
                   formatted("{} could mean the value before this `/`, or the end of the chain", code_quote(name))};
  if (calls.size() == 1) return error.help("assign the chain's last call, or leave out this `/`");
  const std::string all_but_last = shortened(join(std::span(calls).first(calls.size() - 1), " / "), kLongest);
  const std::string all_but_first = shortened(join(std::span(calls).subspan(1), " / "), kLongest);
  return error.help(formatted("for the end of the chain, write `{} / {} = {}`", all_but_last, name, calls.back()))
      .help(formatted("for the value before it, write `{} = {}; {}`", name, calls.front(), all_but_first));
}

class Expander {
 public:
  explicit Expander(Draft& draft) : draft_(draft), graph_(draft.graph), current_(graph_.inputs[0].tensor) {
    for (const Link& input : graph_.inputs) variables_.set(input.name, Operand::of(input.tensor));
  }

  /// Gives a value if a `return` ends it.
  std::optional<Operand> run(const std::vector<Statement>& statements) {
    for (std::size_t index = 0; index < statements.size(); ++index) {
      const Statement& s = statements[index];
      spend(1, s.span);
      if (index > 0 && continues_assignment(statements[index - 1], s)) {
        assigned_chain_ = std::span(statements).subspan(index - 1);
      }
      switch (s.kind) {
        case Statement::Call: evaluate(s.value); break;
        case Statement::Assignment: assign(s, evaluate(s.value)); break;
        case Statement::Constant:
        case Statement::Macro: define(s); break;
        case Statement::Return: return s.value.span.line > 0 ? evaluate(s.value) : current();
        case Statement::Loop:
          if (std::optional<Operand> returned = loop(s)) return returned;
      }
    }
    return {};
  }

  /// The default output is the variable `out`, or else the current tensor.
  void select_output(const PortDecl& port) {
    const bool alone = draft_.contract.outputs.size() == 1;
    const bool is_default = port.name.empty() || (alone && port.name == kDefaultOutput && !variables_.find(port.name));
    const std::string name = is_default ? "out" : port.name;
    const Operand* bound = variables_.find(name);
    if (bound == nullptr && name != "out") {
      const std::string suggestion = did_you_mean(name, variables_.names());
      draft_.diagnostics.error(Code::Output, port.span, "the script never assigns the output `{}`{}", name, suggestion)
          .help(formatted("write `{} = ...` before the call that gives it", name));
    } else if (bound == nullptr && !current_) {
      draft_.diagnostics
          .error(is_default ? Code::Current : Code::Output, last_call_, "the last call gives a tuple of results")
          .help("unpack them and call the network's result `out`: `out, rest = ...`");
    } else if (const Operand value = bound != nullptr ? *bound : current(); value.kind == Operand::Tensor) {
      graph_.outputs.push_back({is_default ? std::string(kDefaultOutput) : name, value.tensors[0]});
    } else if (value.kind != Operand::Undefined) {
      draft_.diagnostics
          .error(Code::Output, assigned_at_[name], "`{}` must be one tensor, not {}", name, describe(value))
          .help("for several outputs, assign each a name and select them: `--output a --output b`");
    }
  }

 private:
  [[noreturn]] static void overrun(Span span, std::string message) {
    throw Overrun{{Code::Resource, std::move(message), {}, span}};
  }

  void spend(Index steps, Span span) {
    steps_ += steps;
    if (steps_ > kMaxSteps) overrun(span, "the script's loops and macros take too many steps to expand");
  }

  void reserve_nodes(Index count, Span span) const {
    if (calls_ + count > kMaxNodes) overrun(span, "the network would have more than 65,536 nodes");
  }

  void report(const Diagnostic& error, Span statement) {
    stand_in();
    draft_.report(error, statement, frame_);
    if (draft_.diagnostics.full()) overrun(statement, "the script has too many errors");
  }

  [[nodiscard]] Operand current() const {
    static const Expr kNone;
    return current_ ? Operand::of(*current_) : Operand::of(kNone);
  }

  TensorId new_tensor(int node, int port) {
    graph_.tensors.push_back({.dtype = graph_.dtype, .node = node, .port = port});
    return static_cast<TensorId>(graph_.tensors.size()) - 1;
  }

  Operand stand_in() {
    draft_.has_holes = true;
    assigned_chain_ = {};
    current_ = new_tensor(-1, -1);
    return current();
  }

  void enter(Frame frame) {
    frame.outer = std::exchange(frame_, static_cast<int>(draft_.frames.size()));
    draft_.frames.push_back(frame);
    spend(1, frame.span);
    descend(frame.span);
  }

  void leave() {
    frame_ = draft_.frames[frame_].outer;
    --depth_;
  }

  void descend(Span span) {
    if (++depth_ > kMaxDepth) overrun(span, formatted("calls and loops nest more than {} deep", kMaxDepth));
  }

  void define(const Statement& s) {
    const bool is_macro = s.kind == Statement::Macro;
    if (is_macro ? macros_.insert(s.target.text).second : constants_.emplace(s.target.text, &s.value).second) return;
    report(
        Diagnostic{is_macro ? Code::Name : Code::Binding, code_quote(s.target.text) + " is defined a second time"}.help(
            "move its definition to the top level"),
        s.span);
  }

  std::optional<Operand> loop(const Statement& s) {
    reserve_nodes(s.calls, s.span);
    const bool over_tuple = s.value.kind == Expr::Tuple;
    std::optional<Operand> returned;
    for (Index i = 0; i < s.repeats && !returned; ++i) {
      if (over_tuple) variables_.set(s.target.text, Operand::of(s.value.items[i]));
      enter({.span = s.span, .iteration = i, .repeats = s.repeats});
      names_.iterations.push_back(i);
      returned = run(s.body);
      names_.iterations.pop_back();
      leave();
    }
    if (over_tuple) variables_.set(s.target.text, {});
    return returned;
  }

  void assign(const Statement& s, const Operand& value) {
    if (!s.target.is_sequence()) return bind(s.target, value);
    const std::vector<Expr>& names = s.target.items;
    const bool fits = value.kind == Operand::Tuple && value.tensors.size() == names.size();
    const bool reported = value.kind == Operand::Undefined ||
                          (value.kind == Operand::Tensor && is_stand_in(graph_.tensors[value.tensors[0]]));
    if (!fits && !reported) {
      const std::string count = count_of(std::ssize(names), "name");
      report({Code::OutputArity, formatted("cannot unpack {} into {}", describe(value), count)}, s.span);
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      bind(names[i], Operand::of(fits ? value.tensors[i] : new_tensor(-1, -1)));
    }
    spend(std::ssize(names), s.span);
  }

  void bind(const Expr& name, const Operand& value) {
    if (name.text == "_") return;
    variables_.set(name.text, value);
    if (value.kind != Operand::Tensor) {
      assigned_at_[name.text] = name.span;
    } else if (const int node = graph_.tensors[value.tensors[0]].node; node >= 0) {
      if (draft_.nodes[node].variable.empty()) draft_.nodes[node].variable = name.text;
    }
  }

  Operand evaluate(const Expr& expr) {
    spend(1 + std::ssize(expr.items), expr.span);
    switch (expr.kind) {
      case Expr::Name: return variable(expr);
      case Expr::OperatorCall:
      case Expr::MacroCall:
      case Expr::UnknownCall: return call(expr);
      case Expr::Tuple: {
        const auto is_literal = [](const Expr& item) { return item.kind < Expr::Name; };
        return std::ranges::all_of(expr.items, is_literal) ? Operand::of(expr) : tuple(expr);
      }
      default: return Operand::of(expr);
    }
  }

  Operand variable(const Expr& name) {
    if (const Operand* value = variables_.find(name.text)) {
      spend(value->literal != nullptr ? std::ssize(value->literal->items) : std::ssize(value->tensors), name.span);
      return *value;
    }
    if (const auto found = constants_.find(name.text); found != constants_.end()) {
      return Operand::of(*found->second);
    }
    if (draft_.diagnostics.wants(Code::Name, name.span)) report(undefined(name), name.span);
    return {};
  }

  [[nodiscard]] Diagnostic undefined(const Expr& expr) const {
    const std::string_view name = expr.text;
    Diagnostic error{Code::Name, code_quote(name) + " is not defined"};
    if (name == "B") return error.help("arguments leave out the batch axis: `reshape(2, 4)` gives [B, 2, 4]");
    if (find_op(draft_.catalogue, name) != nullptr || macros_.contains(name)) {
      return error.help("to call it, add `()`; if it is a string, put it in quotes");
    }
    if (std::ranges::count(graph_.nodes, name, &Node::name) > 0) {
      return error.help("`name=` names a node, and makes no variable: write " +
                        code_quote(formatted("{} = ...", name)));
    }
    std::vector<std::string_view> known = variables_.names();
    for (const auto& entry : constants_) known.push_back(entry.first);
    known.insert(known.end(), {"True", "False"});
    const std::string suggestion = did_you_mean(name, known);
    error.message += suggestion;
    if (!suggestion.empty()) return error;
    if (is_uppercase(name)) return error.help("define it before this line: " + code_quote(formatted("{} = 64", name)));
    if (expr.has_key()) return error.help("if it is a string, put it in quotes");
    return error.help("assign it before this line, or declare it as an input with `--input NAME=SHAPE`")
        .note("the network takes " + quoted_list(words_in(graph_.inputs, &Link::name), "and"));
  }

  Operand tuple(const Expr& expr) {
    Operand result{Operand::Tuple};
    for (const Expr& item : expr.items) {
      const Operand value = evaluate(item);
      if (value.kind == Operand::Tensor) {
        result.tensors.push_back(value.tensors[0]);
        continue;
      }
      if (value.kind != Operand::Undefined) {
        report({Code::OutputArity, "a tuple's item must be one tensor, not " + describe(value), {}, item.span},
               expr.span);
      }
      result.kind = Operand::Undefined;
    }
    return result;
  }

  Operand call(const Expr& expr) {
    const Index earlier_calls = expr.kind == Expr::MacroCall ? macro_calls_[expr.macro]++ : 0;
    std::vector<Given> given;
    given.reserve(expr.items.size());
    descend(expr.span);
    for (const Expr& item : expr.items) given.push_back({evaluate(item), &item});
    --depth_;
    const auto is_undefined = [](const Given& each) { return each.value.kind == Operand::Undefined; };
    try {
      if (expr.kind == Expr::MacroCall) {
        return failed_.contains(&expr) ? stand_in() : call_macro(expr, given, earlier_calls);
      }
      reserve_nodes(1, expr.span);
      const Index position = calls_++;
      if (expr.kind == Expr::OperatorCall && !failed_.contains(&expr) && std::ranges::none_of(given, is_undefined)) {
        return call_operator(expr, given, position);
      }
    } catch (const Failure& failure) {
      failed_.insert(&expr);
      for (const Diagnostic& error : failure.diagnostics) report(error, expr.span);
    }
    return stand_in();
  }

  Operand call_macro(const Expr& expr, const std::vector<Given>& given, Index earlier_calls) {
    const Statement& macro = *expr.macro;
    spend(std::ssize(given) * std::ssize(given) / 16, expr.span);
    const std::vector<const Operand*> values = bind_parameters(macro, given);
    variables_.enter_macro();
    for (std::size_t i = 0; i < values.size(); ++i) variables_.set(macro.target.items[i].text, *values[i]);
    const std::size_t outer_prefix = names_.prefix.size();
    names_.prefix += formatted("{}_{}_", expr.text, earlier_calls);
    enter({.span = expr.span, .macro = expr.text});
    const std::optional<Operand> returned = run(macro.body);
    leave();
    names_.prefix.resize(outer_prefix);
    variables_.leave_macro();
    return returned ? *returned : current();
  }

  Operand call_operator(const Expr& expr, std::vector<Given>& given, Index position) {
    const OpDef& op = draft_.catalogue[expr.integer];
    const Signature& signature = draft_.signatures.try_emplace(&op, op.shape).first->second;
    Node node{.op = &op, .span = expr.span};
    NodeDraft extras{&signature, frame_};
    const std::optional<Given> name = take_keyword(given, "name");
    for (const Given& each : given) {
      if (each.value.kind == Operand::Literal) node.literals.push_back({each.written->key, each.value.literal});
    }
    bind_settings(given, node, extras);
    const bool reads_current = bind_inputs(given, current_, signature, node);
    const std::span<const Statement> chain = std::exchange(assigned_chain_, {});
    if (reads_current && !chain.empty() && draft_.diagnostics.wants(Code::Syntax, chain[1].span)) {
      draft_.report(ambiguous_assignment(chain), chain[1].span, frame_);
    }
    node.named = name.has_value();
    node.name = names_.claim(name, position, expr.span);
    spend(std::ssize(node.name) / 16, expr.span);
    bind_arguments(given, node, extras);
    return add_node(std::move(node), std::move(extras));
  }

  /// Makes its results, which it returns.
  Operand add_node(Node node, NodeDraft extras) {
    const Signature& signature = *extras.signature;
    const OpDef& op = *node.op;
    last_call_ = node.span;
    const Index count = op.output_count != nullptr ? op.output_count(node.args()) : std::ssize(signature.outputs);
    const bool numbered = signature.outputs[0].variadic && count > 0;
    Operand result{numbered || count > 1 ? Operand::Tuple : Operand::Tensor};
    for (int port = 0; port < std::max<Index>(count, 1); ++port) {
      result.tensors.push_back(new_tensor(static_cast<int>(graph_.nodes.size()), port));
      const std::string port_name(signature.output(port).name);
      node.outputs.push_back({numbered ? port_name + std::to_string(port) : port_name, result.tensors.back()});
    }
    graph_.nodes.push_back(std::move(node));
    draft_.nodes.push_back(std::move(extras));
    current_ = result.kind == Operand::Tensor ? std::optional(result.tensors[0]) : std::nullopt;
    return result;
  }

  Draft& draft_;
  Graph& graph_;
  std::optional<TensorId> current_;
  /// From an assignment that a `/` follows, until the next operator is called. That one may not read the current
  /// tensor.
  std::span<const Statement> assigned_chain_;
  Span last_call_;
  Variables variables_;
  std::unordered_map<std::string_view, Span> assigned_at_;  ///< For variables that hold no single tensor.
  std::unordered_map<std::string_view, const Expr*> constants_;
  std::unordered_set<std::string_view> macros_;
  std::unordered_map<const Statement*, Index> macro_calls_;
  std::unordered_set<const Expr*> failed_;  ///< Calls that are not tried again.
  NodeNames names_;
  Index calls_ = 0;  ///< Of operators, whether or not they became nodes.
  Index steps_ = 0;
  int depth_ = 0;
  int frame_ = -1;
};

}  // namespace

void expand(Draft& draft, const SyntaxTree& tree) {
  try {
    Expander expander(draft);
    expander.run(tree.statements);
    for (const PortDecl& port : draft.contract.outputs) expander.select_output(port);
  } catch (const Overrun& overrun) {
    throw Failure(overrun.diagnostic);
  }
}

}  // namespace netc
