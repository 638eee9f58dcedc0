#include "io/weights/binding.h"

#include <algorithm>

#include "io/files.h"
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
  for (const char* words : {"1 missing tensor: 2.weight [1, 2]", "1 unused tensor: step []", "--ignore '^step$'",
                            "0.weight [3, 2], where the network has [2, 3]", R"(--transpose '^0\.weight$')",
                            "0.bias and module.0.bias", "0.bias is stored as Q4_K"}) {
    CHECK_FAILS(bind_weights(file, kMlp), words);
  }
}

TEST_CASE("the likely rename is suggested") {
  CHECK_FAILS(bind_weights(mlp_file("net.0", "net.2"), kMlp), "add --rename '^net\\.='\n");
  CHECK_FAILS(bind_weights(mlp_file("fc", "classifier"), kMlp), "add --rename '^classifier\\.=head.'\n");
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
