// Named sizes in `export -o M.onnx`. tools/oracles/check_onnx.py runs such files at many sizes, in ONNX Runtime.

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/terminal.h"
#include "io/files.h"
#include "io/proto_fields.h"

namespace netc::testing {
namespace {

/// Every named size is 8.
Outcome export_of(const std::string& script, const std::string& input, const std::string& output = "output") {
  return netc({"export", "-e", script, "-i", input, "-o", output, "--size", "T=8", "--size", "H=8", "--size", "W=8",
               "--seed", "0", "-o", "m.onnx", "--format", "json"});
}

/// Of the only input, which is field 11 of a graph, or of the only output, which is field 12.
std::string port_shape(int field) {
  return join(fields(contents("m.onnx"), {7, field, 2, 1, 2, 1}), ",", [](const std::string& dimension) {
    const Texts name = fields(dimension, {2});
    return name.empty() ? fields(dimension, {1}).at(0) : name[0];
  });
}

TEST_CASE_METHOD(Folder, "a named size stays dynamic, and the outputs follow from it") {
  const auto [script, input, output] = GENERATE(table<std::string, std::string, std::string>({
      {"embedding(9, 64) / pos_embed(8) / transformer_block(8, rope=True, window_size=9)", "B,T", "B,T,64"},
      {"cls_token() / attention(2, kv_heads=1)", "B,T,4", "B,T+1,4"},
      {"pool_tokens(\"last\")", "B,T,4", "B,4"},
      {"reshape(8, -1)", "B,T,16", "B,8,2*T"},
      {"conv1d(4, 3, stride=2, padding=1)", "B,2,T", "B,4,(T+1)//2"},
      {"conv1d(4, 2, stride=4, causal=True) / snake(4)", "B,2,T", "B,4,(T+3)//4"},
      {"pad(1, 2) / deconv1d(4, 3, stride=2)", "B,2,T", "B,4,2*T+7"},
      {"patch_embed(4, 2)", "B,3,H,W", "B,(H//2)*(W//2),4"},
      {"upsample(3) / spatial_attention(1)", "B,2,H,W", "B,2,3*H,3*W"},
      {"adaptive_avg_pool(3) / flatten() / linear(2)", "B,2,H,W", "B,2"},
  }));
  const Outcome outcome = export_of(script, input);
  CAPTURE(script, outcome.out);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.err.empty());
  CHECK(port_shape(11) == input);
  CHECK(port_shape(12) == output);
}

TEST_CASE_METHOD(Folder, "a size that must be fixed is reported, with the reason") {
  const auto [script, output, reason] = GENERATE(table<std::string, std::string, std::string>({
      {"flatten() / linear(2, name=\"fc\")", "output", "the shape of `fc.weight` depends on it"},
      {"relu()", "B,8,4", "the script takes too few other sizes; at T=9"},
      {"attention(1, relative_position_bias=True, spatial_shape=(2, 4))", "output", "too few other sizes"},
      {"attention(1, rope=True, spatial_shape=(2, 4))", "output", "`n0` computes differently at another size"},
      // With 67 positions, it would take those for its channels.
      {"pad(0, 0, 0, 13) / linear(67) / snake(67)", "output", "`n2` chooses what to compute"},
  }));
  const Outcome outcome = export_of(script, "B,T,4", output);
  CAPTURE(script, outcome.out, outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(port_shape(11) == "B,8,4");
  CHECK(outcome.err.starts_with("note: T is fixed at 8: "));
  CHECK(has(outcome.err, reason));
  const auto fixed = nlohmann::json::parse(outcome.out).at("fixed_sizes").at("T");
  CHECK(fixed.at("value") == 8);
  CHECK(has(fixed.at("reason").get<std::string>(), reason));
}

TEST_CASE_METHOD(Folder, "one size may be fixed while another stays dynamic") {
  const Outcome outcome = export_of("layer_norm() / max_pool(2)", "B,2,H,W");
  CHECK(outcome.err == "note: W is fixed at 8: the shape of `n0.weight` depends on it\n");
  CHECK(port_shape(11) == "B,2,H,8");
  CHECK(port_shape(12) == "B,2,H//2,4");
}

}  // namespace
}  // namespace netc::testing
