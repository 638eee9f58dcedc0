// `run`, `bench`, `init` and `export`, as a user calls them.

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/cli.h"
#include "io/arrays/array_file.h"
#include "io/files.h"
#include "io/weights/weights_file.h"

namespace netc::testing {
namespace {

using Json = nlohmann::json;
using Floats = std::vector<float>;

struct Commands : Folder {
  std::string out;
  std::string err;

  /// `options` are separated by spaces.
  int netc(const std::string& command, const std::string& script, const std::string& options) {
    std::vector<std::string> words{command, "-e", script};
    std::istringstream stream(options);
    for (std::string word; stream >> word;) words.push_back(word);
    const int output = creat("out", S_IRWXU);
    const int error = creat("err", S_IRWXU);
    Console console(output, error);
    const int status = run_cli(words, console);
    close(output);
    close(error);
    out = contents("out");
    err = contents("err");
    UNSCOPED_INFO(err);
    return status;
  }

  int run(const std::string& script, const std::string& options) { return netc("run", script, "x.npy " + options); }
  [[nodiscard]] Json json() const { return Json::parse(out); }
  [[nodiscard]] bool said(std::string_view words) const { return err.find(words) != std::string::npos; }
};

void save_array(const std::string& path, const Shape& shape, const Floats& values) {
  save(path, npy("<f4", shape, raw(values)));
}

Floats load(const std::string& path, const std::string& member = "") {
  return floats(ArrayFile(path).open(member)->read_all());
}

TEST_CASE_METHOD(Commands, "a batch of many chunks streams through, whole or in parts") {
  constexpr Index kRows = 100'003;
  save_array("x.npy", {kRows, 3}, ramp(kRows * 3));
  REQUIRE(run("relu()", "-o y.npy --threads 1") == 0);
  CHECK(out.empty());
  CHECK((load("y.npy") == ramp(kRows * 3)));
  Floats joined;
  for (int shard = 0; shard < 4; ++shard) {
    REQUIRE(run("relu()", formatted("-o y.npy --shard {}/4 --expect x.npy", shard)) == 0);
    const Floats part = load("y.npy");
    joined.insert(joined.end(), part.begin(), part.end());
  }
  CHECK((joined == ramp(kRows * 3)));
  REQUIRE(run("relu()", "-o y.npy --rows 1:2") == 0);
  CHECK(load("y.npy") == Floats{3, 4, 5});
  CHECK(run("relu()", "--rows 1:100004") == 1);
  CHECK(run("batch_norm(track_running_stats=False)", "--seed 0 --shard 0/2") == 1);
  CHECK(said("mixes samples"));
}

TEST_CASE_METHOD(Commands, "a result that stacks batches keeps their order") {
  const Floats half = ramp(300'000);
  save_array("x.npy", {300'000, 1}, half);
  REQUIRE(run("concat(x, x, axis=0)", "-o y.npy") == 0);
  CHECK((raw(load("y.npy")) == raw(half) + raw(half)));
}

TEST_CASE_METHOD(Commands, "results are printed as NumPy prints them") {
  const auto [shape, values, text] = GENERATE(table<Shape, Floats, std::string>({
      {{0, 2}, {}, "[]\n"},
      {{2, 2}, {0.1F, -2, NAN, 10.25F}, "[[ 0.1  -2.  ]\n [  nan 10.25]]\n"},
      {{1, 2}, {1.5e-5F, 1}, "[[1.5e-05 1.0e+00]]\n"},
      {{2, 1, 1}, {1, 2}, "[[[1.]]\n\n [[2.]]]\n"},
      {{1, 1001}, ramp(1001), "[[   0.    1.    2. ...  998.  999. 1000.]]\n"},
      {{1001, 1}, ramp(1001), "[[   0.]\n [   1.]\n [   2.]\n ...\n [ 998.]\n [ 999.]\n [1000.]]\n"},
  }));
  save_array("x.npy", shape, values);
  REQUIRE(run("identity()", "") == 0);
  CHECK(out == formatted("output: {} float32\n{}", to_string(shape), text));
}

TEST_CASE_METHOD(Commands, "a comparison names the worst element, and NaN matches only NaN") {
  save_array("x.npy", {3, 2}, {1, 2, NAN, INFINITY, 1000, 6});
  save_array("near.npy", {3, 2}, {1, 2, NAN, INFINITY, 1000.05F, 6});
  save_array("far.npy", {3, 2}, {1, 2.1F, NAN, INFINITY, 1000, 7});
  save_array("finite.npy", {3, 2}, {1, 2, 3, -INFINITY, 1000, 6});
  save_array("turned.npy", {2, 3}, load("x.npy"));
  CHECK(run("identity()", "--expect near.npy") == 0);
  CHECK(run("identity()", "--expect near.npy --rtol 0") == 1);
  CHECK(run("identity()", "--expect turned.npy") == 1);
  CHECK(run("identity()", "--expect far.npy --rows 1:3 -o y.npy") == 1);
  CHECK(said("at [2, 1], is 6, expected 7"));
  CHECK(load("y.npy").size() == 4);
  CHECK(run("identity()", "--expect finite.npy --atol 1e30 --format json") == 1);
  CHECK(json()["comparisons"][0]["mismatches"] == 2);
  CHECK(json()["comparisons"][0]["worst"]["value"] == "nan");
}

TEST_CASE_METHOD(Commands, "a dump finds the first node that departs") {
  save_array("x.npy", {1, 2}, {-1, 3});
  const auto script = [](int factor) {
    return formatted("relu(name='z') / scale({}.0, name='m') / a, b = split(1) / add(a, b)", factor);
  };
  REQUIRE(run(script(2), "--dump all.npz") == 0);
  CHECK(ArrayFile("all.npz").members() == std::vector<std::string>{"z", "m", "n2.first", "n2.rest", "n3"});
  CHECK(load("all.npz", "m") == Floats{0, 6});
  CHECK(run(script(2), "--expect all.npz --format json") == 0);
  CHECK(json()["first_mismatch"].is_null());
  CHECK(run(script(3), "--expect n3=all.npz --expect all.npz --format json") == 1);
  CHECK(json()["first_mismatch"] == "m");
  CHECK(run("relu(name='z')", "--expect all.npz") == 1);
  CHECK(said("no output or node named `m`"));
}

TEST_CASE_METHOD(Commands, "labels score the last axis") {
  save_array("x.npy", {4, 2}, {1, 0, 0, 1, 1, 0, NAN, 0});
  save_array("labels.npy", GENERATE(Shape{4}, Shape{4, 1}), {0, 1, 1, 0});
  CHECK(run("identity()", "--labels labels.npy --min-accuracy 0.5 --format json") == 0);
  CHECK(json()["accuracy"] == 0.5);
  CHECK(run("identity()", "--labels labels.npy --min-accuracy 0.51") == 1);
  CHECK(run("identity()", "--labels labels.npy --min-accuracy 1 --rows 0:2") == 0);
  CHECK(run("identity()", "--labels labels.npy --min-accuracy 0 --rows 0:0") == 1);
  CHECK(run("identity()", "--labels x.npy") == 1);
  save_array("labels.npy", {4}, {1, 2, 2, 1});
  CHECK(run("identity()", "--labels labels.npy") == 1);
  CHECK(said("the label 2"));
}

TEST_CASE_METHOD(Commands, "a single score is classed by a threshold") {
  save_array("x.npy", {5, 1}, {2, -1, 3, -2, NAN});
  save_array("labels.npy", GENERATE(Shape{5}, Shape{5, 1}), {1, 0, 0, 0, 0});
  CHECK(run("identity()", "--labels labels.npy") == 2);
  CHECK(said("--threshold"));
  for (const auto& [threshold, correct] : {std::pair{"0", 3}, {"2", 2}, {"-1.5", 2}, {"3", 3}}) {
    REQUIRE(run("identity()", formatted("--labels labels.npy --threshold {} --format json", threshold)) == 0);
    CHECK(json()["correct"] == correct);
  }
  CHECK(run("concat(x, x)", "--labels labels.npy --threshold 0") == 2);
}

TEST_CASE_METHOD(Commands, "the best classes are printed with their scores") {
  save_array("x.npy", {3, 3}, {0.1F, 2, 1e-7F, 3, 3, -INFINITY, 1, NAN, 2});
  REQUIRE(run("identity()", "--top 2") == 0);
  CHECK(out == "1\t2\t0\t0.1\n0\t3\t1\t3\n1\tnan\t2\t2\n");
  save("names", GENERATE("cat\n\"big\" dog\n\u00e9lan", "\uFEFFcat \r\n\"big\" dog\r\n\u00e9lan\r\n\r\n"));
  REQUIRE(run("identity()", "--top 9 --classes names --rows 0:1") == 0);
  CHECK(out == "\"big\" dog\t2\tcat\t0.1\t\u00e9lan\t1e-07\n");
  REQUIRE(run("identity()", "--top 3 --classes names --format json") == 0);
  CHECK(json()["top"][0][0] == Json{{"class", 1}, {"score", 2}, {"name", "\"big\" dog"}});
  CHECK(json()["top"][1][2]["score"] == "-inf");
  CHECK(run("concat(x, x)", "--top 1 --classes names") == 1);
  CHECK(said("3 lines, but `output` has 6 classes"));
  CHECK(run("reshape(3, -1)", "--top 1") == 2);
  CHECK(run("identity()", "--top 1 -o -") == 2);
}

TEST_CASE_METHOD(Commands, "ids and masks are moved exactly, at any precision") {
  const std::string dtype = GENERATE("float32", "float16", "bfloat16");
  save("x.npy", npy("<i8", {2, 4}, raw<Index>({757, 16'777'215, -3, 0, 4099, 5, 6, 7})));
  const std::string moves = "a, b = chunk(2) / concat(b, a) / reshape(2, -1) / transpose(1, 2) / flatten()";
  REQUIRE(run(moves, "-i B,4:int64 -o y.npy --dtype " + dtype) == 0);
  CHECK(ArrayFile("y.npy").open()->dtype() == DType::Int64);
  CHECK(load("y.npy") == Floats{-3, 757, 0, 16'777'215, 6, 4099, 7, 5});
  REQUIRE(run("cast('bool') / " + moves, "-i B,4:int64 -o y.npy --dtype " + dtype) == 0);
  CHECK(load("y.npy") == Floats{1, 1, 0, 1, 1, 1, 1, 1});
}

TEST_CASE_METHOD(Commands, "integers past the precision of any float are moved exactly") {
  constexpr Index kLarge = (Index{1} << 62) + 1;
  save("x.npy", npy("<i8", {1, 2}, raw<Index>({-kLarge, kLarge})));
  REQUIRE(run("a, b = chunk(2) / concat(b, a)", "-i B,2:int64 -o y.npy") == 0);
  CHECK(contents("y.npy").ends_with(raw<Index>({kLarge, -kLarge})));
}

TEST_CASE_METHOD(Commands, "ids that are only cast to integers are not rounded on their way in") {
  save("x.npy", npy("<i4", {1, 2}, raw<int>({757, 4099})));
  REQUIRE(run("a, b = chunk(2) / cast(concat(b, a), 'int64')", "-o y.npy --dtype bfloat16") == 0);
  CHECK(load("y.npy") == Floats{4099, 757});
}

TEST_CASE_METHOD(Commands, "a run that fails, or is asked for the wrong file, keeps the old one") {
  save_array("x.npy", {2, 1}, {0, 9});
  const auto [status, name, options] = GENERATE(table<int, std::string, std::string>({
      {1, "y.npy", "-o y.npy"},
      {2, "w.safetensors", "-o w.safetensors"},
      {2, "y.npz", "-o y.npz --dump ./y.npz"},
      {2, "m.net", "--dump m.net"},
  }));
  save(name, "old");
  CHECK(run("embedding(4, 2)", "--seed 0 " + options) == status);
  CHECK(contents(name) == "old");
  CHECK(names() == std::set<std::string>{"err", "out", "x.npy", name});
}

TEST_CASE_METHOD(Commands, "standard output carries an array or JSON, not both") {
  save_array("x.npy", {1, 1}, {1});
  CHECK(run("relu()", "-o - --format json") == 2);
  CHECK(json()["diagnostics"][0]["code"] == "E_USAGE");
}

TEST_CASE_METHOD(Commands, "bench keeps the result that run gives, and makes up inputs from shapes") {
  save_array("x.npy", {5, 3}, ramp(15));
  REQUIRE(run("linear(4)", "--seed 1 -o ran.npy") == 0);
  REQUIRE(netc("bench", "linear(4)", "x.npy --seed 1 -o timed.npy --seconds 0") == 0);
  CHECK(contents("timed.npy") == contents("ran.npy"));
  REQUIRE(netc("bench", "embedding(3, 4) / linear(2)",
               "-i 8,9 --seed 0 --seconds 0.01 --threads 1 --profile --format json") == 0);
  const Json result = json();
  CHECK((0 < result["min_us"] && result["min_us"] <= result["median_us"] && result["median_us"] <= result["p99_us"]));
  CHECK(result["threads"] == 1);
  CHECK(result["profile"][0]["nodes"][0] == "n0");
  CHECK(netc("bench", "relu()", "-i B,9") == 2);
}

TEST_CASE_METHOD(Commands, "init writes what the seed draws, and export writes what was bound") {
  const std::string script = "linear(3, name='a') / linear(3, name='b', bias=False, tie={'weight': 'a.weight'})";
  save_array("x.npy", {2, 3}, ramp(6));
  CHECK(netc("init", script, "-i B,3 -o w.safetensors") == 2);
  CHECK(netc("init", script, "-i B,3 --seed 7 -o w.npz") == 2);
  REQUIRE(netc("init", script, "-i B,3 --seed 7 -o w.safetensors") == 0);
  CHECK(open_weights("w.safetensors").tensors.size() == 3);
  REQUIRE(run(script, "--seed 7 -o y.npy") == 0);
  CHECK(run(script, "-w w.safetensors --expect y.npy --rtol 0 --atol 0") == 0);
  REQUIRE(netc("export", script, "-i B,3 -w w.safetensors --ignore n_a.weight -o again.safetensors") == 0);
  CHECK(contents("again.safetensors") == contents("w.safetensors"));
  REQUIRE(netc("export", script, "-i B,3 -w w.safetensors -o m.onnx --format json") == 0);
  CHECK(json()["files"] == Json{"m.onnx"});
  CHECK(contents("m.onnx").find("nodes.n_a.weight") != std::string::npos);
}

}  // namespace
}  // namespace netc::testing
