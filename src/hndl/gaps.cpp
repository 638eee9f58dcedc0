#include "hndl/gaps.h"

#include <algorithm>

#include "base/unicode.h"
#include "base/wording.h"
#include "graph/signature.h"
#include "hndl/vocabulary.h"
#include "lang/checker.h"
#include "lang/diagnostic_list.h"
#include "lang/lexer.h"
#include "pretrained/checkpoint.h"
#include "pretrained/families.h"

namespace netc::hndl {
namespace {

// HNDL's limits, which a sidecar cannot raise.
constexpr Index kMaxNodes = 4096;
constexpr Index kMaxEdges = 16384;
constexpr Index kMaxDimension = Index{1} << 20;
constexpr double kMaxElements = 0x1p28;
constexpr double kMaxStateBytes = 0x1p36;
constexpr int kMaxBlocks = 8;
constexpr int kMaxBrackets = 50;
constexpr int kMaxOperatorSigns = 32;

class GapFinder {
 public:
  explicit GapFinder(const Graph& graph) : graph_(graph) {}

  std::vector<Diagnostic> find(const std::string& file) {
    for (int node = 0; node < std::ssize(graph_.nodes) && !gaps_.full(); ++node) check_node(node);
    for (const Link& port : graph_.inputs) check_port(port);
    for (const Link& port : graph_.outputs) check_port(port);
    check_totals();
    return gaps_.finish(file);
  }

 private:
  void check_node(int index) {
    const Node& node = graph_.nodes[index];
    if (!has_operator(node.op->name)) {
      gaps_.error(Code::Syntax, node.span, "HNDL has no operator `{}`", node.op->name);
      return;
    }
    check_keywords(node);
    check_moved_dtype(node);
    if (node.op->name == "pretrained") check_checkpoint(index);
    for (const Link& result : node.outputs) check_size(result.tensor, node.span);
  }

  void check_keywords(const Node& node) {
    std::vector<std::string> unknown;
    const auto check = [&](std::string_view keyword, std::string_view word = {}) {
      if (has_keyword(node.op->name, keyword, word)) return;
      const bool only_the_word = has_keyword(node.op->name, keyword);
      const std::string text = only_the_word ? formatted("{}=\"{}\"", keyword, word) : formatted("{}=", keyword);
      if (std::ranges::count(unknown, text) == 0) unknown.push_back(text);
    };
    if (!Signature(node.op->shape).inputs[0].variadic) {
      for (const Link& input : node.inputs) check(input.name);
    }
    for (const Literal& literal : node.literals) {
      if (!literal.keyword.empty()) check(literal.keyword);
    }
    for (std::size_t i = 0; i < node.values.size(); ++i) {
      const Arg& arg = node.op->args[i];
      if (arg.follows_from_inputs() || node.values[i] == arg.default_value()) continue;
      const auto* word = std::get_if<std::string>(&node.values[i]);
      check(arg.name, word != nullptr ? std::string_view(*word) : "");
    }
    if (unknown.empty()) return;
    const std::vector<std::string_view> words(unknown.begin(), unknown.end());
    gaps_.error(Code::Argument, node.span, "HNDL's `{}` has no {}", node.op->name, quoted_list(words, "or"));
  }

  void check_moved_dtype(const Node& node) {
    const DType dtype = graph_.tensors[node.outputs[0].tensor].dtype;
    const bool only_moves = Signature(node.op->shape).output(0).any_dtype && node.op->output_dtype == nullptr;
    if (!only_moves || dtype == graph_.dtype) return;
    gaps_
        .error(Code::Dtype, node.span, "HNDL's `{}` takes only the network's {}, not {}", node.op->name,
               name_of(graph_.dtype), name_of(dtype))
        .help("move the values before they reach the network, or between two calls of `cast`");
  }

  void check_checkpoint(int index) {
    const Node& node = graph_.nodes[index];
    const auto gap = [&](std::string_view what) {
      gaps_.error(Code::Pretrained, node.span, "HNDL's `pretrained` {}", what);
    };
    const Args args = node.args();
    const std::string& source = args.text("source");
    const pretrained::Checkpoint checkpoint(args);
    const pretrained::Config& config = checkpoint.config();
    const pretrained::Family family = family_of(config);
    const Shape& input = graph_.tensors[node.inputs[0].tensor].shape;
    const auto is_classifier = [&](const WeightDecl& weight) {
      return weight.node == index &&
             (weight.path.starts_with("model.score.") || weight.path.starts_with("model.classifier."));
    };

    if (source.starts_with(pretrained::kHubScheme) &&
        source.find('/', pretrained::kHubScheme.size()) > source.find('@') - 1) {
      gap("needs the model's owner: hf://OWNER/REPO");
    } else if (!args.text("config").empty() && !source.ends_with(".safetensors")) {
      gap("reads a lone weights file only if it is a .safetensors");
    } else if (family.image == nullptr && std::ranges::any_of(graph_.program.weights, is_classifier)) {
      gap("gives a text model's `logits` from a language-model head, never from a classifier's");
    } else if (family.image != nullptr && !is_timm(config) && !config.has("image_size")) {
      gap("takes images only if config.json has an `image_size`");
    } else if (is_timm(config) && config.has("model_args")) {
      gap("does not read timm's `model_args`");
    } else if (is_timm(config) && !is_one_of(args.text("output"), "features pooled logits")) {
      gap(R"(gives only "features", "pooled" or "logits" of a timm model)");
    } else if (family.usual_size != nullptr && family.usual_size(config) != Shape{input[2], input[3]}) {
      gap(formatted("runs this model only on images of {}", join(family.usual_size(config), " x ")));
    }
  }

  void check_port(const Link& port) {
    check_size(port.tensor, {});
    const Index batch = graph_.symbolic_batch ? 1 : graph_.tensors[graph_.inputs[0].tensor].shape[0];
    if (graph_.tensors[port.tensor].shape[0] == batch) return;
    gaps_.error(Code::Schema, {}, "`{}` is {}, but in HNDL every port has the batch {}", port.name,
                graph_.shape_text(port.tensor), graph_.extent_text(batch, 0));
  }

  void check_size(TensorId tensor, Span span) {
    const Shape& shape = graph_.tensors[tensor].shape;
    double elements = 1;
    for (const Index extent : std::span(shape).subspan(1)) elements *= static_cast<double>(extent);
    if (std::ranges::max(shape) <= kMaxDimension && elements <= kMaxElements) return;
    gaps_.error(Code::Resource, span, "{} is past HNDL's limits of 2^20 for an extent and 2^28 for an example",
                graph_.shape_text(tensor));
  }

  void check_totals() {
    Index edges = 0;
    double bytes = 0;
    for (const Node& node : graph_.nodes) {
      edges += std::ssize(node.inputs);
      bytes += node.weight_bytes;
    }
    if (std::ssize(graph_.nodes) > kMaxNodes || edges > kMaxEdges) {
      gaps_.error(Code::Resource, {}, "the network has {} with {} among them, and HNDL's limits are {} and {}",
                  count_of(std::ssize(graph_.nodes), "node"), count_of(edges, "input"), with_commas(kMaxNodes),
                  with_commas(kMaxEdges));
    } else if (bytes > kMaxStateBytes) {
      gaps_.error(Code::Resource, {}, "the weights take {}, and HNDL's limit is {}", byte_count(bytes),
                  byte_count(kMaxStateBytes));
    }
  }

  const Graph& graph_;
  DiagnosticList gaps_;
};

/// HNDL limits how deep blocks nest, and has no `return` in a loop.
bool has_plain_blocks(const std::vector<Statement>& statements, int depth, bool in_loop) {
  return depth <= kMaxBlocks && std::ranges::all_of(statements, [&](const Statement& s) {
           if (s.kind == Statement::Return) return !in_loop;
           return s.body.empty() || has_plain_blocks(s.body, depth + 1, s.kind == Statement::Loop);
         });
}

/// Python normalises names, and knows the case of every letter. So beyond ASCII, this passes only the everyday letters
/// that normalising leaves alone, and none in what could be a constant.
bool reads_alike(std::string_view name) {
  constexpr std::pair<char32_t, char32_t> kLetters[] = {{0xC0, 0xD6},     {0xD8, 0xF6},     {0xF8, 0x131},
                                                        {0x3B1, 0x3C9},   {0x400, 0x45F},   {0x3041, 0x3096},
                                                        {0x30A1, 0x30FA}, {0x4E00, 0x9FA5}, {0xAC00, 0xD7A3}};
  while (!name.empty()) {
    const Character next = first_character(name);
    const auto holds = [&](const auto& range) { return next.code >= range.first && next.code <= range.second; };
    if (next.size > 1 && std::ranges::none_of(kLetters, holds)) return false;
    name.remove_prefix(next.size);
  }
  return true;
}

}  // namespace

std::vector<Diagnostic> gaps_in(const Graph& graph, const std::string& file) { return GapFinder(graph).find(file); }

bool parses_alike(const Script& script) {
  if (script.text.size() > kMaxSourceBytes || !has_plain_blocks(script.tree->statements, 0, false)) return false;
  SyntaxTree strings;
  const std::vector<Token> tokens = tokenize(script.text, strings).tokens;
  int brackets = 0;
  int signs = 0;  // Only decorators and annotations have any, and those mean nothing.
  for (std::size_t i = 0; tokens[i].kind != Token::End; ++i) {
    const Token& token = tokens[i];
    if (token.kind == Token::Name) {
      const bool is_ascii = std::ranges::all_of(token.text, [](char c) { return (c & 0x80) == 0; });
      const bool defines_constant =
          is_uppercase(token.text) && tokens[i + 1].is("=") && tokens[i + 2].kind != Token::Name;
      if (!is_ascii && (defines_constant || !reads_alike(token.text))) return false;
    }
    if (token.kind != Token::Symbol) continue;
    brackets += static_cast<int>(is_one_of(token.text, "( [ {")) - static_cast<int>(is_one_of(token.text, ") ] }"));
    signs += static_cast<int>(!is_one_of(token.text, "( [ { ) ] } , ; = : + -"));
    if (brackets > kMaxBrackets || signs > kMaxOperatorSigns) return false;
  }
  return true;
}

}  // namespace netc::hndl
