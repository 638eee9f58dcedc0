#include "hndl/writer.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/unicode.h"
#include "base/wording.h"
#include "graph/resolve.h"
#include "hndl/gaps.h"
#include "lang/lexer.h"
#include "lang/literals.h"
#include "pretrained/operator.h"

namespace netc::hndl {
namespace {

using Json = nlohmann::ordered_json;  // Ports keep their order.

constexpr std::string_view kHeading = "# Exported by netc. The .json beside this file declares its ports.";

// The sidecar.

bool is_lone(const std::vector<Link>& ports, std::string_view name) {
  return ports.size() == 1 && ports[0].name == name;
}

/// A value for each port by name, or just the value if the only port has the default name.
Json by_port(const std::vector<Link>& ports, std::string_view default_name, const auto& value_of) {
  if (is_lone(ports, default_name)) return value_of(ports[0].tensor);
  Json values;
  for (const Link& port : ports) values[port.name] = value_of(port.tensor);
  return values;
}

std::string sidecar_of(const Graph& graph) {
  const auto dtype_of = [&](TensorId tensor) { return Json(name_of(graph.tensors[tensor].dtype)); };
  const auto shape_of = [&](TensorId tensor) {
    Json shape = graph.tensors[tensor].shape;
    if (graph.symbolic_batch) shape[0] = "B";
    return shape;
  };
  return formatted(
      "{{\n  \"input_shape\": {},\n  \"output_shape\": {},\n  \"input_dtype\": {},\n  \"dtype\": \"{}\"\n}}\n",
      by_port(graph.inputs, kDefaultInput, shape_of).dump(), by_port(graph.outputs, kDefaultOutput, shape_of).dump(),
      by_port(graph.inputs, kDefaultInput, dtype_of).dump(), name_of(graph.dtype));
}

/// What the sidecar declares.
Contract contract_of(const Graph& graph) {
  const auto declared = [&](const Link& port) {
    PortDecl decl{port.name, graph.tensors[port.tensor].shape, graph.tensors[port.tensor].dtype};
    if (graph.symbolic_batch) decl.shape[0] = kSymbolicBatch;
    return decl;
  };
  Contract contract{.dtype = graph.dtype};
  for (const Link& port : graph.inputs) contract.inputs.push_back(declared(port));
  for (const Link& port : graph.outputs) contract.outputs.push_back(declared(port));
  if (is_lone(graph.outputs, kDefaultOutput)) contract.outputs[0].name.clear();
  return contract;
}

/// HNDL reads no widths from weights, so the script must state them: "out_features=64".
std::vector<std::string> widths_from_weights(const Node& node) {
  std::vector<std::string> arguments;
  arguments.reserve(node.from_weights.size());
  for (const int i : node.from_weights) {
    arguments.push_back(formatted("{}={}", node.op->args[i].name, to_string(node.values[i])));
  }
  return arguments;
}

// The script as its author wrote it.

/// Replaces `/`, drops the contract, and adds the widths that weights settled. All else keeps its bytes.
class Editor {
 public:
  explicit Editor(const Script& script) : text_(script.text), tokens_(tokenize(text_, strings_).tokens) {
    for (std::size_t at = 0; at < text_.size(); at += first_character(text_.substr(at)).size) {
      if (at == 0 || text_[at - 1] == '\n') characters_.emplace_back();
      characters_.back().push_back(at);
    }
    if (!characters_.empty()) characters_.back().push_back(text_.size());
    for (const ContractComment& contract : script.contracts) drop(contract);
  }

  std::string edited(const Graph& graph) {
    std::map<std::size_t, const Node*> widened;  // By the place of the call. One in a loop takes its first widths.
    for (const Node& node : graph.nodes) {
      if (!node.from_weights.empty()) widened.emplace(offset(node.span), &node);
    }
    for (const Token* token = tokens_.data(); token->kind != Token::End; ++token) {
      if (token->is("/")) replace_slash(token);
      if (token->kind != Token::Name) continue;
      if (const auto call = widened.find(offset(token->span)); call != widened.end()) add_widths(token, *call->second);
    }
    std::string result;
    std::size_t done = 0;
    for (const auto& [begin, edit] : edits_) {
      result += text_.substr(done, std::max(begin, done) - done);
      result += edit.text;
      done = std::max(edit.end, done);
    }
    return result.append(text_.substr(done));
  }

 private:
  struct Edit {
    std::size_t end;
    std::string text;
  };

  [[nodiscard]] std::size_t offset(Span span) const { return characters_[span.line - 1][span.column - 1]; }

  /// Where the blanks that end at `at` begin.
  [[nodiscard]] std::size_t before_blanks(std::size_t at) const {
    return text_.substr(0, at).find_last_not_of(" \t\f") + 1;
  }

  void drop(const ContractComment& contract) {
    const std::size_t start = offset(contract.span);
    const std::size_t begin = before_blanks(text_.rfind('#', start - 1));
    const bool has_own_line = begin == 0 || text_[begin - 1] == '\n';
    edits_[begin] = {std::min(start + contract.text.size() + (has_own_line ? 1 : 0), text_.size())};
  }

  void replace_slash(const Token* slash) {
    const std::size_t at = offset(slash->span);
    const std::size_t end = slash[1].ends_line() ? at + 1 : offset(slash[1].span);
    if (slash[-1].kind == Token::Line) {
      edits_[at] = {end};
    } else {
      edits_[before_blanks(at)] = {end, slash[1].ends_line() ? "" : "; "};
    }
  }

  void add_widths(const Token* callee, const Node& node) {
    const Token* last = callee + 1;
    for (int depth = 1;; ++last) {
      depth += static_cast<int>(last[1].is("(")) - static_cast<int>(last[1].is(")"));
      if (depth == 0) break;
    }
    const std::string_view gap = last->is("(") ? "" : last->is(",") ? " " : ", ";
    const std::size_t closer = offset(last[1].span);
    edits_[closer] = {closer, formatted("{}{}", gap, join(widths_from_weights(node), ", "))};
  }

  std::string_view text_;
  SyntaxTree strings_;
  std::vector<Token> tokens_;
  std::vector<std::vector<std::size_t>> characters_;  ///< Where each starts in the text, by line and column.
  std::map<std::size_t, Edit> edits_;                 ///< By where they begin.
};

/// The heading starts at the margin, so every other line must too.
std::string with_heading(std::string_view text) {
  const std::size_t margin = margin_of(text);
  std::string result = formatted("{}\n", kHeading);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line != kHeading) result += formatted("{}\n", line.substr(std::min(margin, line.size())));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return result;
}

// The script with a line for each node.

/// Ports start with a letter and nodes have no capitals, so no two of these clash.
std::string variable_of(const Graph& graph, TensorId id) {
  const GraphTensor& tensor = graph.tensors[id];
  if (tensor.node < 0) return graph.inputs[tensor.port].name;
  const Node& node = graph.nodes[tensor.node];
  return node.outputs.size() == 1 ? "_" + node.name : formatted("_{}_R{}", node.name, tensor.port);
}

/// A script may tie by a variable's name, and those are gone.
std::string ties_of(const Program& program, int node) {
  std::vector<std::string> ties;
  for (const WeightDecl& weight : std::ranges::equal_range(program.weights, node, {}, &WeightDecl::node)) {
    if (weight.alias_of < 0) continue;
    const WeightDecl& source = program.weights[weight.alias_of];
    ties.push_back(formatted(R"("{}": "{}.{}")", weight.path, program.nodes[source.node], source.path));
  }
  return "{" + join(ties, ", ") + "}";
}

std::string line_of(const Graph& graph, int index) {
  const Node& node = graph.nodes[index];
  const auto variable = [&](const Link& link) { return variable_of(graph, link.tensor); };
  std::vector<std::string> arguments{join(node.inputs, ", ", variable)};
  for (const auto& [keyword, value] : node.literals) {
    const std::string text = keyword == "tie" ? ties_of(graph.program, index) : source_text(*value);
    arguments.push_back(keyword.empty() ? text : formatted("{}={}", keyword, text));
  }
  for (std::string& width : widths_from_weights(node)) arguments.push_back(std::move(width));
  if (node.name != formatted("n{}", index)) arguments.push_back("name=" + string_literal(node.name));
  const bool is_tuple_of_one = node.outputs.size() == 1 && node.outputs[0].name != "out";
  return formatted("{}{} = {}({})\n", join(node.outputs, ", ", variable), is_tuple_of_one ? "," : "", node.op->name,
                   join(arguments, ", "));
}

std::string unrolled(const Graph& graph) {
  std::string text;
  for (int node = 0; node < std::ssize(graph.nodes); ++node) text += line_of(graph, node);
  const std::string names =
      is_lone(graph.outputs, kDefaultOutput) ? "out" : join(words_in(graph.outputs, &Link::name), ", ");
  const auto variable = [&](const Link& link) { return variable_of(graph, link.tensor); };
  return text + formatted("{} = {}\n", names, join(graph.outputs, ", ", variable));
}

// Either is read back before it is trusted.

/// Whether the text, with only the sidecar beside it, is this network again.
bool gives(const std::string& text, const Graph& graph) {
  const Script script = read_script("", text, full_catalogue());
  if (!script.diagnostics.empty() || !parses_alike(script)) return false;
  const Graph again = resolve(script, contract_of(graph), full_catalogue());
  const auto same_link = [&](const Link& a, const Link& b) {
    return variable_of(graph, a.tensor) == variable_of(again, b.tensor) &&
           graph.tensors[a.tensor].shape == again.tensors[b.tensor].shape;
  };
  const auto same_node = [&](const Node& a, const Node& b) {
    return a.name == b.name && a.values == b.values && std::ranges::equal(a.inputs, b.inputs, same_link);
  };
  return again.ok() && std::ranges::equal(graph.nodes, again.nodes, same_node) &&
         std::ranges::equal(graph.outputs, again.outputs, same_link);
}

}  // namespace

Files write(const Script& script, const Graph& graph) {
  if (std::vector<Diagnostic> gaps = gaps_in(graph, script.file); !gaps.empty()) throw Failure(std::move(gaps));
  if (const std::string text = with_heading(Editor(script).edited(graph)); gives(text, graph)) {
    return {text, sidecar_of(graph)};
  }
  const std::string text = with_heading(unrolled(graph));
  if (text.size() > kMaxSourceBytes) {
    fail(Code::Resource, "as plain HNDL the script takes {} bytes, and HNDL's limit is {}",
         with_commas(std::ssize(text)), with_commas(kMaxSourceBytes));
  }
  if (!gives(text, graph)) fail(Code::Schema, "this network cannot be written as plain HNDL");
  return {text, sidecar_of(graph)};
}

bool is_export(const std::string& path) {
  std::error_code error;
  std::string start(kHeading.size(), '\0');
  if (std::filesystem::is_regular_file(path, error)) std::ifstream(path).read(start.data(), std::ssize(start));
  return start == kHeading;
}

}  // namespace netc::hndl
