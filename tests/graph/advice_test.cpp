#include "catch.h"
#include "graph/graphs.h"

namespace netc {
namespace {

TEST_CASE("a newcomer's mistake is told its remedy") {
  const auto [text, remedy] = GENERATE(table<std::string, std::string>({
      {"linear 64", "round brackets"},
      {"linear(units: 64)", "with `=`"},
      {"linear(8, bias==False)", "one `=`"},
      {"linear(64)(x)", "`linear(h, 64)`"},
      {"self.fc = linear(64)", "no `self`"},
      {"cast(torch.int64)", "is a string"},
      {"reshape(x.shape[0], -1)", "leave out the batch"},
      {"h = relu()\nh + x", "`add(a, b)`"},
      {"/* a comment */", "starts with `#`"},
      {"```python", "Markdown"},
      {"def block:\n  relu()", "`def block():`"},
      {"model = [linear(8), relu()]", "its own line"},
      {"def f(k): conv(4, kernel_size=(k, k))", "`kernel_size=k`"},
      {"linear(WIDTH)", "`WIDTH = 64`"},
      {"relu(name='a')\nadd(a, x)", "`a = ...`"},
      {"nn.LSTM(8)", "`mamba2`"},
      {"log_softmax()", "no logarithm"},
      {"linear(64.0)", "write `64`"},
      {"linear('64')", "drop the quotes"},
      {"linear(64, activation='relu')", "a call of its own"},
      {"conv(3, 16, 3)", "`conv(out_channels, kernel_size=...)`"},
      {"layer_norm(8)", "`layer_norm()`"},
      {"conv(4, kernel_size=3, padding='valid')", "write 0"},
      {"gelu(approximate=True)", "\"tanh\""},
      {"permute(0, 2, 3, 1)", "axis 0 is the batch"},
      {"softmax(dim=4)", "last axis is 3"},
      {"mul(x, 2)", "`scale`"},
      {"conv(4, kernel_size=5)", "channels come before"},
      {"conv(4, kernel_size=3) / max_pool(2)", "shrink the tensor less"},
      {"attention(1)", "fewer axes"},
      {"flatten() / max_pool(2)", "more axes"},
      {"embedding(10)", "`embedding(..., dim=N)`"},
  }));
  CAPTURE(text);
  const Graph graph = graph_of(text, text.starts_with("embedding") ? Shape{B, 8} : Shape{B, 8, 8, 3});
  const auto help = [](const Note& note) { return note.is_help ? note.message : ""; };
  const std::string advice = join(graph.diagnostics.at(0).notes, "\n", help);
  CAPTURE(advice);
  CHECK(advice.find(remedy) != std::string::npos);
}

TEST_CASE("a `/` may not carry an assigned tensor into a call that is not assigned") {
  const std::string chain = GENERATE("h = linear(6) / relu()", "h = linear(6) /\nrelu()", "h = linear(6)\n/ relu()",
                                     "h = linear(6) / add(relu(), x)", "def f(): relu()\nh = linear(6) / f()",
                                     "h = linear(6)\n/ for _ in range(2): relu()");
  CAPTURE(chain);
  CHECK(errors_of(graph_of(chain + "\nadd(h, linear(6))")).starts_with("E_SYNTAX"));
  const std::string clear = GENERATE("linear(6) / h = relu()", "h = linear(6); relu()", "h = linear(6) / g = relu()",
                                     "h = linear(6) / relu(h) / tanh()", "W = 6 / linear(W) / h = relu()");
  CAPTURE(clear);
  CHECK(graph_of(clear + "\nadd(h, linear(6))").ok());
}

TEST_CASE("an ambiguous assignment is shown both ways") {
  const Graph graph = graph_of("h = linear(8, bias=False) / relu() / tanh()");
  const std::vector<Note>& notes = graph.diagnostics.at(0).notes;
  CHECK(notes.at(0).message.ends_with("`linear(8, bias=False) / relu() / h = tanh()`"));
  CHECK(notes.at(1).message.ends_with("`h = linear(8, bias=False); relu() / tanh()`"));
}

TEST_CASE("a cast that would change whole numbers is not advised") {
  const Graph graph = graph_of("relu()", Contract{{{.shape = {B, 6}, .dtype = DType::Int64}}, {}, DType::BFloat16});
  CHECK(graph.diagnostics.at(0).notes.back().message.starts_with("`cast()` would round whole numbers past 256"));
}

TEST_CASE("an input takes its type from past the operators that only move it") {
  const Graph ids = graph_of("reshape(2, -1) / transpose(1, 2) / flatten() / a, _ = split(2) / embedding(a, 9, 4)");
  REQUIRE(ids.ok());
  CHECK(ids.tensors[0].dtype == DType::Int64);
  CHECK(errors_of(graph_of("concat(relu(), cast('int64'))")) == "E_DTYPE:1");
}

}  // namespace
}  // namespace netc
