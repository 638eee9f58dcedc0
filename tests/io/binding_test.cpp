#include "io/weights/binding.h"

#include <algorithm>
#include <cmath>

#include "io/files.h"
#include "io/weights/companions.h"
#include "io/weights/key_rules.h"

namespace netc::testing {
namespace {

StoredTensor stored(std::string key, const Shape& shape, float first = 0) {
  return {std::move(key), shape, DType::Float32, "", [=] {
            Tensor tensor = Tensor::allocate(DType::Float32, shape);
            std::iota(tensor.as<float>(), tensor.as<float>() + element_count(shape), first);
            return tensor;
          }};
}

const Program kMlp{.weights = {{0, "weight", {2, 3}}, {0, "bias", {2}}, {2, "weight", {1, 2}}},
                   .nodes = {"fc", "n1", "head"}};

WeightsFile mlp_file(const std::string& fc, const std::string& head) {
  return {"w", {stored(head + ".weight", {1, 2}, 10), stored(fc + ".bias", {2}), stored(fc + ".weight", {2, 3})}};
}

WeightsFile after(std::vector<StoredTensor> tensors, const std::vector<KeyRule>& rules) {
  WeightsFile file{"w", std::move(tensors)};
  apply_rules(file, rules);
  return file;
}

TEST_CASE("keys bind in every style, behind every wrapper") {
  const auto [fc, head] = GENERATE(table<std::string, std::string>(
      {{"fc", "head"}, {"0", "2"}, {"nodes.n_fc", "nodes.n_head"}, {"module._orig_mod.fc", "_orig_mod.module.2"}}));
  const WeightLoader load = bind_weights(mlp_file(fc, head), kMlp);
  CHECK(floats(load(0)) == ramp(6));
  CHECK(floats(load(2)) == std::vector<float>{10, 11});
}

TEST_CASE("a node may be named like a wrapper") {
  Program program = kMlp;
  program.nodes[0] = "module";
  CHECK(floats(bind_weights(mlp_file("module.module", "module.head"), program)(1)) == ramp(2));
}

TEST_CASE("leading axes of size 1 do not matter") {
  const WeightsFile file{"w", {stored("fc.weight", {1, 1, 2, 3}), stored("fc.bias", {2}), stored("head.weight", {2})}};
  CHECK(bind_weights(file, kMlp)(0).shape == Shape{2, 3});
  CHECK(floats(bind_weights(file, kMlp)(2)) == ramp(2));
}

TEST_CASE("every fault of a file is named at once") {
  WeightsFile file{
      "w", {stored("0.weight", {3, 2}), stored("0.bias", {2}), stored("module.0.bias", {2}), stored("step", {})}};
  file.tensors[1].foreign_dtype = "Q4_K";
  for (const char* words :
       {"1 missing tensor: 2.weight [1, 2]", "1 unused tensor: step []",
        "0.weight [3, 2], where the network has [2, 3]", "0.bias and module.0.bias", "0.bias is stored as Q4_K"}) {
    CHECK_FAILS(bind_weights(file, kMlp), words);
  }
}

/// The rules that the refusal of a file offers, as one would paste them.
std::string offered_rules(const WeightsFile& file, const Program& program) {
  const std::string said = failure_of([&] { bind_weights(file, program); });
  REQUIRE(!said.empty());
  const size_t quote = said.find(" '^");
  if (quote == std::string::npos) return "";
  const size_t start = said.rfind("--", quote);
  return said.substr(start, said.find('\n', start) - start);
}

/// Unnamed layers without biases.
Program stack_of(const std::vector<Shape>& shapes) {
  Program program;
  for (int node = 0; node < std::ssize(shapes); ++node) {
    program.nodes.push_back(formatted("n{}", node));
    program.weights.push_back({node, "weight", shapes[node]});
  }
  return program;
}

WeightsFile file_of(const std::vector<std::pair<std::string, Shape>>& entries) {
  WeightsFile file{"w"};
  for (const auto& [key, shape] : entries) file.tensors.push_back(stored(key, shape, 1));
  return file;
}

TEST_CASE("a rule is offered when it is the one way to make the file fit") {
  CHECK(offered_rules(mlp_file("net.0", "net.2"), kMlp) == R"(--rename '^net\.=')");
  CHECK(offered_rules(mlp_file("fc", "classifier"), kMlp) == R"(--rename '^classifier\.=head.')");
  CHECK(offered_rules(file_of({{"a.0.weight", {4, 4}}, {"a.1.weight", {4, 4}}}), stack_of({{4, 4}, {4, 4}})) ==
        R"(--rename '^a\.=')");
  CHECK(offered_rules(file_of({{"weight", {4, 4}}}), stack_of({{4, 4}})) == "--rename '^=0.'");
  CHECK(offered_rules(file_of({{"0.weight", {3, 4}}, {"1.weight", {4, 5}}}), stack_of({{4, 3}, {5, 4}})) ==
        R"(--transpose '^(0\.weight|1\.weight)$')");
}

TEST_CASE("no rule is offered that could give a wrong result") {
  const Program squares = stack_of({{4, 4}, {4, 4}});
  const WeightsFile same_shapes = file_of({{"decoder.weight", {4, 4}}, {"encoder.weight", {4, 4}}});
  CHECK(offered_rules(same_shapes, squares).empty());
  CHECK_FAILS(bind_weights(same_shapes, squares), "0.weight has the shape of decoder.weight, encoder.weight");
  SECTION("numbers that are off by one") {
    CHECK(offered_rules(file_of({{"1.weight", {4, 4}}, {"2.weight", {4, 4}}}), squares).empty());
  }
  SECTION("transposed layers that could pass for each other") {
    CHECK(offered_rules(file_of({{"up.weight", {3, 4}}, {"down.weight", {4, 3}}}), stack_of({{4, 3}, {3, 4}})).empty());
  }
  SECTION("a square matrix among transposed ones") {
    CHECK(offered_rules(file_of({{"0.weight", {3, 4}}, {"1.weight", {4, 4}}}), stack_of({{4, 3}, {4, 4}})).empty());
  }
  SECTION("a bias that the script lacks") {
    CHECK(offered_rules(file_of({{"0.weight", {4, 4}}, {"0.bias", {4}}}), stack_of({{4, 4}})).empty());
  }
  SECTION("a counter in place of a learned scale") {
    const Program scale{.weights = {{0, "gamma", {1}}}, .nodes = {"n0"}};
    CHECK(offered_rules(file_of({{"bn.num_batches_tracked", {}}}), scale).empty());
  }
  SECTION("two models in one file") {
    const WeightsFile both = file_of({{"ema.0.weight", {4, 4}}, {"model.0.weight", {4, 4}}});
    CHECK(offered_rules(both, stack_of({{4, 4}})).empty());
    CHECK_FAILS(bind_weights(both, stack_of({{4, 4}})), "`ema.` or `model.`");
  }
}

TEST_CASE("weight norm is folded, in both spellings and along any axis") {
  const auto [length, direction] = GENERATE(table<std::string, std::string>(
      {{"0.weight_g", "0.weight_v"}, {"0.parametrizations.weight.original0", "0.parametrizations.weight.original1"}}));
  // The direction is [[1, 2], [3, 4]], and the lengths count from 1.
  const auto [shape, lengths, squares] = GENERATE(table<Shape, std::vector<float>, std::vector<float>>({
      {{2, 1}, {1, 1, 2, 2}, {5, 5, 25, 25}},
      {{1, 2}, {1, 2, 1, 2}, {10, 20, 10, 20}},
      {{}, {1, 1, 1, 1}, {30, 30, 30, 30}},
  }));
  WeightsFile file = file_of({{length, shape}, {direction, {2, 2}}});
  join_companions(file);
  const std::vector<float> weight = floats(bind_weights(file, stack_of({{2, 2}}))(0));
  for (int at = 0; at < 4; ++at) {
    CHECK(weight[at] == Approx(lengths[at] * static_cast<float>(at + 1) / std::sqrt(squares[at])));
  }
}

TEST_CASE("scales, masks and adapters are refused as what they are") {
  const auto [base, companion, words] = GENERATE(table<std::string, std::string, std::string>({
      {"0.weight", "0.weight_scale", "scale of a quantised weight"},
      {"0.weight_orig", "0.weight_mask", "pruning mask"},
      {"0.weight_orig", "0.weight_u", "spectral normalisation"},
      {"0.base_layer.weight", "0.lora_A.default.weight", "adapter"},
  }));
  WeightsFile file = file_of({{base, {2, 2}}, {companion, {2, 2}}});
  join_companions(file);
  CHECK_FAILS(bind_weights(file, stack_of({{2, 2}})), words);
  CHECK(offered_rules(file, stack_of({{2, 2}})).empty());
}

TEST_CASE("no rule gets a weight bound without its scale or its mask") {
  WeightsFile file =
      file_of({{"0.weight", {2, 2}}, {"0.SCB", {2}}, {"1.weight_orig", {2, 2}}, {"1.weight_mask", {2, 2}}});
  file.tensors[0].dtype = DType::Int8;
  join_companions(file);
  apply_rules(file, std::vector<KeyRule>{{KeyRule::Ignore, "SCB|mask"}, {KeyRule::Rename, "_orig="}});
  CHECK_FAILS(bind_weights(file, stack_of({{2, 2}, {2, 2}})), "needs its scale");
  CHECK_FAILS(bind_weights(file, stack_of({{2, 2}, {2, 2}})), "need their pruning mask");
}

TEST_CASE_METHOD(Folder, "a file of rules is read however it was saved") {
  const std::string start = GENERATE("", "\uFEFF");
  const std::string end = GENERATE("\n", "\r\n", "\r", " \\\n");
  const std::vector<std::string> lines{R"(--rename '^a\.(b)=\1 c'  )", "", "# A comment's quote.",
                                       R"(--ignore="\\.x\.y")"};
  const std::vector<KeyRule> rules = read_rules(save("rules", start + join(lines, end) + " # Why."));
  REQUIRE(rules.size() == 2);
  CHECK(rules[0].text == R"(^a\.(b)=\1 c)");
  CHECK(rules[1].kind == KeyRule::Ignore);
  CHECK(rules[1].text == R"(\.x\.y)");
}

TEST_CASE_METHOD(Folder, "a mistake in a file of rules is named with its line") {
  const auto [line, words] = GENERATE(table<std::string, std::string>({
      {"--weights w.pt", "line 2: expected --rename"},
      {"--ignore", "line 2: --ignore needs a value"},
      {"--ignore 'a", "line 2: a quote"},
      {"--ignore '('", "line 2: --ignore '(' is not a regular expression"},
      {"--ignore \u2018a\u2019", "curly quotes"},
      {"--ignore caf\xe9", "line 2 is not UTF-8"},
  }));
  CHECK_FAILS(read_rules(save("rules", "--ignore a\n" + line)), words);
}

TEST_CASE("a report on thousands of keys stays short") {
  Program program;
  WeightsFile file;
  for (int node = 0; node < 5000; ++node) {
    program.nodes.push_back(formatted("n{}", node));
    program.weights.push_back({node, "bias", {2}});
    file.tensors.push_back(stored(formatted("other{}.bias", node), {2}));
  }
  const std::string said = failure_of([&] { bind_weights(file, program); });
  CHECK(said.find("5000 unused") != std::string::npos);
  CHECK(said.size() < 15'000);
}

TEST_CASE("of tied weights either key is enough, and both must agree") {
  const Program tied{.weights = {{0, "weight", {2}}, {.node = 1, .path = "weight", .shape = {2}, .alias_of = 0}},
                     .nodes = {"a", "b"}};
  CHECK(floats(bind_weights({"w", {stored("a.weight", {2})}}, tied)(1)) == ramp(2));
  CHECK(floats(bind_weights({"w", {stored("b.weight", {2})}}, tied)(0)) == ramp(2));
  CHECK(floats(bind_weights({"w", {stored("a.weight", {2}), stored("b.weight", {2})}}, tied)(0)) == ramp(2));
  CHECK_FAILS(bind_weights({"w", {stored("a.weight", {2}), stored("b.weight", {2}, 1)}}, tied)(0), "values differ");
  CHECK_FAILS(bind_weights({}, tied), "1 missing tensor: a.weight");
}

TEST_CASE("a batch norm's counter may be absent") {
  const Program program{.weights = {{0, "num_batches_tracked", {}, DType::Int64}}, .nodes = {"n0"}};
  CHECK(floats(bind_weights({}, program)(0)) == ramp(1));
}

TEST_CASE("rules act in order, on every match") {
  const WeightsFile file =
      after({stored("h.1.h.qkv", {2, 3}), stored("mask", {1})}, {{KeyRule::Ignore, "^ma"},
                                                                 {KeyRule::Rename, R"(h\.(\d?)(?=.)=b\10$)"},
                                                                 {KeyRule::Transpose, "qkv"},
                                                                 {KeyRule::Split, "qkv=q,k,v"}});
  REQUIRE(file.tensors.size() == 3);
  CHECK(file.tensors[1].key == "b10$.b0$k");
  CHECK(file.tensors[1].shape == Shape{1, 2});
  CHECK(floats(file.tensors[1].load()) == std::vector<float>{1, 4});
}

TEST_CASE("a rule that cannot be applied says why") {
  const auto apply = [](KeyRule::Kind kind, const char* text) { after({stored("a", {2, 2, 2})}, {{kind, text}}); };
  CHECK_FAILS(apply(KeyRule::Rename, "([=x"), "E_USAGE");
  CHECK_FAILS(apply(KeyRule::Rename, "a"), "REGEX=TEXT");
  CHECK_FAILS(apply(KeyRule::Rename, R"(a=\1)"), "no group 1");
  CHECK_FAILS(apply(KeyRule::Split, "a=q,k,v"), "3 equal parts");
  CHECK_FAILS(apply(KeyRule::Transpose, "a"), "takes matrices");
  CHECK_FAILS(apply(KeyRule::Transpose, "b"), "matches no key");
}

}  // namespace
}  // namespace netc::testing
