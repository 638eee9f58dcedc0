// `export -o M.hndl`. tools/oracles/check_hndl.py gives such files to HNDL itself.

#include <nlohmann/json.hpp>

#include "cli/terminal.h"
#include "hndl/vocabulary.h"
#include "io/files.h"

namespace netc::testing {
namespace {

using Json = nlohmann::json;

Outcome export_of(const std::string& script, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"export", save("script.net", script), "-o", "m.hndl"});
  return netc(options);
}

/// Without the heading.
std::string exported(const std::string& script, const std::vector<std::string>& options = {}) {
  const Outcome outcome = export_of(script, options);
  CAPTURE(outcome.err);
  REQUIRE(outcome.status == 0);
  const std::string text = contents("m.hndl");
  return text.substr(text.find('\n') + 1);
}

Json weights_of(const std::string& script) {
  return Json::parse(netc({"summarize", script, "--format", "json"}).out).at("weights");
}

TEST_CASE_METHOD(Folder, "HNDL keeps comments, loops and macros, and loses slashes and the contract") {
  CHECK(exported("\xEF\xBB\xBF  # größe / 2\r\n"
                 "  # netc: --input B,8\r\n"
                 "  def block(größe):\r\n"
                 "      linear(größe, name=\"fc\") / relu() /  # a / b\r\n"
                 "      / tanh()\r\n"
                 "  for _ in range(2): block(4)/identity()  # netc: --output B,4") ==
        "# größe / 2\n"
        "def block(größe):\n"
        "    linear(größe, name=\"fc\"); relu()  # a / b\n"
        "    tanh()\n"
        "for _ in range(2): block(4); identity()\n");
  CHECK(Json::parse(contents("m.json")) ==
        R"({"input_shape": ["B", 8], "output_shape": ["B", 4], "input_dtype": "float32", "dtype": "float32"})"_json);
}

TEST_CASE_METHOD(Folder, "the sidecar has every port in order, with inferred types and settled sizes") {
  exported("e = embedding(z, 9, 4)\nb = linear(a, 2)",
           {"-i", "z=B,T", "-i", "a=B,3", "--size", "T=5", "-o", "e", "-o", "b", "--dtype", "float16"});
  CHECK(nlohmann::ordered_json::parse(contents("m.json")).dump() ==
        R"({"input_shape":{"z":["B",5],"a":["B",3]},"output_shape":{"e":["B",5,4],"b":["B",2]},)"
        R"("input_dtype":{"z":"int64","a":"float16"},"dtype":"float16"})");
}

TEST_CASE_METHOD(Folder, "widths that weights settle are written into the calls") {
  REQUIRE(netc({"init", "-e", "linear(6) / linear(5) / linear(4)", "-i", "B,8", "--seed", "0", "-o", "w.safetensors"})
              .status == 0);
  const std::vector<std::string> options{"-i", "B,8", "-w", "w.safetensors"};
  CHECK(exported("linear() / linear(x=linear(bias=True,))", options) ==
        "linear(out_features=6); linear(x=linear(bias=True, out_features=5), out_features=4)\n");
  CHECK(exported("for _ in range(3): linear()", options) ==
        "_n0 = linear(x, out_features=6)\n_n1 = linear(_n0, out_features=5)\n_n2 = linear(_n1, out_features=4)\nout = "
        "_n2\n");
}

TEST_CASE_METHOD(Folder, "a script that HNDL cannot parse is unrolled, with its names and settings") {
  CHECK(exported("def first():\n"
                 "    for _ in range(3): return linear(4, name=\"fc\", init={\"bias\": normal(std=0.5)})\n"
                 "h = first()\n"
                 "a, = chunk(1)\n"
                 "linear(a, 4, tie={\"weight\": \"h.weight\"}, trainable=False)",
                 {"-i", "B,4"}) ==
        "_first_0_fc0 = linear(x, 4, init={\"bias\": normal(std=0.5)}, name=\"first_0_fc0\")\n"
        "_n1, = chunk(_first_0_fc0, 1)\n"
        "_n2 = linear(_n1, 4, tie={\"weight\": \"first_0_fc0.weight\"}, trainable=False)\n"
        "out = _n2\n");
  // Python takes these two names for one.
  CHECK(exported("fi = relu()\n\uFB01 = tanh()\nadd(fi, \uFB01)", {"-i", "B,4"}) ==
        "_n0 = relu(x)\n_n1 = tanh(_n0)\n_n2 = add(_n0, _n1)\nout = _n2\n");
  // HNDL's default output is never a variable named `output`.
  CHECK(exported("output = relu()\nout = x", {"-i", "B,4", "-o", "output"}) == "_n0 = relu(x)\nout = _n0\n");
}

TEST_CASE_METHOD(Folder, "what only netc has is named, and nothing is written") {
  const auto [script, shape, words] = GENERATE(table<std::string, std::string, std::string>({
      {"flatten() / embedding(9, 4)", "B,2,3", "HNDL's `flatten` takes only the network's float32, not int64"},
      {"concat(x, x, axis=0)", "B,2", "`output` is [2*B, 2], but in HNDL every port has the batch B"},
      {"linear(2000000)", "B,2", "[B, 2000000] is past HNDL's limits"},
      {"for _ in range(4097): relu()", "B,2", "HNDL's limits are 4,096"},
  }));
  const Outcome outcome = export_of(script, {"-i", shape});
  CAPTURE(outcome.err);
  CHECK(outcome.status == 1);
  CHECK(has(outcome.err, words));
  CHECK(names().count("m.hndl") + names().count("m.json") == 0);
}

TEST_CASE("HNDL's vocabulary knows operators, keywords and choices") {
  CHECK(hndl::has_operator("attention"));
  CHECK_FALSE(hndl::has_operator("lstm"));
  CHECK(hndl::has_keyword("attention", "rope"));
  CHECK_FALSE(hndl::has_keyword("attention", "mask"));
  CHECK(hndl::has_keyword("gelu", "approximate", "tanh"));
  CHECK_FALSE(hndl::has_keyword("gelu", "approximate", "tan"));
}

TEST_CASE_METHOD(Folder, "every sample has the same weights as HNDL") {
  for (const auto& file : std::filesystem::directory_iterator(NETC_SOURCE_DIR "/samples")) {
    if (file.path().extension() != ".net") continue;
    CAPTURE(file.path());
    REQUIRE(netc({"export", file.path(), "-o", "m.hndl"}).status == 0);
    CHECK(weights_of("m.hndl") == weights_of(file.path()));
    CHECK_FALSE(has(contents("m.hndl"), "_n0 = "));
  }
}

TEST_CASE_METHOD(Folder, "an export beside its script neither binds it nor blocks the next") {
  save("m.net", "# netc: --input B,T,4\nlinear(2)");
  REQUIRE(netc({"export", "m.net", "--size", "T=3", "--dtype", "float16", "-o", "m.hndl"}).status == 0);
  CHECK(has(netc({"summarize", "m.net", "--size", "T=7"}).out, "[B, 7, 4] -> [B, 7, 2]  dtype=float32"));
  CHECK(netc({"export", "m.net", "--size", "T=5", "-o", "m.hndl"}).status == 0);
  CHECK(has(netc({"summarize", "m.hndl"}).out, "[B, 5, 4] -> [B, 5, 2]  dtype=float32"));
}

TEST_CASE_METHOD(Folder, "neither the HNDL nor its sidecar replaces a file that is read") {
  const std::string sidecar = R"({"input_shape": ["B", 4]})";
  save("m.net", "relu()");
  save("m.json", sidecar);
  CHECK(netc({"export", "m.net", "-o", "m.hndl"}).status == 2);
  CHECK(contents("m.json") == sidecar);
  save("own.hndl", "relu() / tanh()");
  CHECK(netc({"export", "own.hndl", "-i", "B,4", "-o", "own.hndl"}).status == 2);
  CHECK(contents("own.hndl") == "relu() / tanh()");
  CHECK(names().count("m.hndl") + names().count("own.json") == 0);
}

}  // namespace
}  // namespace netc::testing
