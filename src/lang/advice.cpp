#include "lang/advice.h"

#include <span>

#include "lang/spelling.h"

namespace netc {
namespace {

struct Advice {
  std::string_view words;  ///< Separated by spaces.
  std::string_view text;
};

constexpr Advice kOnTokens[] = {
    {"import from", "every operator is built in, so there is nothing to import"},
    {"if elif else", "a script has no conditions: it describes one network"},
    {"while break continue for", "repeat statements with `for _ in range(N):` on a line of its own"},
    {"class lambda def", "name a group of layers with `def name(...):` on a line of its own"},
    {"pass", "delete it, or write `identity()` for a layer that does nothing"},
    {"\\", "on one line, put `/` between statements"},
    {"`", "backticks are Markdown, and no part of a script: delete them"},
    {"+", "there is no arithmetic: write a number out, and add tensors with `add(a, b)`"},
    {"-", "there is no arithmetic: write a number out, and subtract tensors with `sub(a, b)`"},
    {"*", "there is no arithmetic: write a number out, and multiply tensors with `mul(a, b)` or `scale(a, 2)`"},
    {"@", "there is no arithmetic: multiply matrices with `matmul(a, b)`"},
    {"/ %", "there is no arithmetic: write a number out, and divide a tensor with `scale`"},
    {"-> > |", "put each call on its own line, or `/` between them"},
    {".", "a tensor has no attributes: pass it to an operator, as in `relu(h)`"},
    {"[", "a call takes round brackets, and a tensor has no indices: `split` and `chunk` take one apart"},
};

/// The words are folded.
constexpr Advice kOnOperators[] = {
    {"sequential", "calls run in sequence by themselves: put each on its own line"},
    {"input inputlayer placeholder", "the input is `x`, and a comment declares its shape: `# netc: --input B,32`"},
    {"print summary", "`netc summarize` shows every shape, and `netc run --dump` keeps every value"},
    {"lstm gru rnn simplernn", "the recurrent operators are `mamba2` and `gated_delta_attention`"},
    {"conv3d convtranspose3d deconv3d", "convolutions are 1-D or 2-D: `conv1d`, `conv`"},
    {"maxpool1d avgpool1d maxpool3d avgpool3d", "pools are 2-D; for a sequence, `reshape` it to a height of 1 first"},
    {"logsoftmax", "there is no logarithm: end with the scores themselves, or with `softmax()`"},
    {"prelu", "no activation learns its slope: `leaky_relu` is the same only with the one slope that was learned"},
    {"hardtanh", "write `clamp(min=-1, max=1)`, or the bounds that it was given"},
    {"reflectionpad1d reflectionpad2d", R"(write `pad(..., mode="reflect")`)"},
    {"replicationpad1d replicationpad2d", R"(write `pad(..., mode="replicate")`)"},
    {"transformer transformerencoderlayer",
     "`transformer_block` is one such layer, but its defaults are not PyTorch's: see `netc ops transformer_block`"},
    {"relu6", "write `clamp(min=0, max=6)`"},
};

constexpr Advice kOnKeywords[] = {
    {"activation", "an activation is a call of its own: `linear(64) / relu()`"},
    {"inplace device training", "leave it out: a script describes a network, and not how it runs"},
    {"dtype", "`--dtype` sets the whole network's precision, and `cast` converts one tensor"},
    {"input_shape input_dim", "a comment declares the input's shape: `# netc: --input B,32`"},
    {"batch_first", "leave it out: the batch is always the first axis"},
};

std::string_view advice_in(std::span<const Advice> table, std::string_view word) {
  for (const auto& [words, text] : table) {
    if (is_one_of(word, words)) return text;
  }
  return {};
}

/// For what follows a name where a bracket or `=` should.
std::string_view advice_after_name(std::string_view name, const Token& token, const Token& next) {
  if (token.kind == Token::Number || token.kind == Token::String) {
    return "arguments go in round brackets, and a keyword takes `=`: `linear(64, bias=False)`";
  }
  if (token.is(":")) return "a name has no type, and takes its value with `=`: `bias=False`, `WIDTH = 64`";
  if (!token.is(".")) return {};
  if (name == "self") return R"(there is no `self`: write `h = linear(64, name="fc")`)";
  if (is_one_of(name, "torch nn F np tf")) {
    return R"(there are no modules: a choice is a string, as in `cast("int64")`)";
  }
  return next.text == "shape" ? "arguments leave out the batch axis, and shapes are inferred: `reshape(4, -1)`" : "";
}

}  // namespace

std::string_view advice_on_token(const Token& previous, const Token& token, const Token& next) {
  if (previous.kind == Token::Name) {
    if (const std::string_view advice = advice_after_name(previous.text, token, next); !advice.empty()) return advice;
  }
  if (previous.is("/") && (token.is("/") || token.is("*"))) return "a comment starts with `#`";
  if (previous.is("=") && token.is("=")) return "write one `=`";
  if (previous.is(")") && token.is("(")) return "pass the tensor as the first argument: `linear(h, 64)`";
  const bool is_text = token.kind != Token::Symbol && token.kind != Token::Keyword;
  return is_text ? "" : advice_in(kOnTokens, token.text);
}

std::string_view advice_on_operator(std::string_view name) {
  return advice_in(kOnOperators, folded(name.substr(name.rfind('.') + 1)));
}
std::string_view advice_on_keyword(std::string_view keyword) { return advice_in(kOnKeywords, keyword); }

}  // namespace netc
