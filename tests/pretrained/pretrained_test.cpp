// The families against their makers' answers, which tools/oracles/record_checkpoints.py recorded.

#include "graph/resolve.h"
#include "io/files.h"
#include "io/weights/binding.h"
#include "io/weights/safetensors.h"
#include "ops/engine_run.h"
#include "ops/noise.h"
#include "ops/records.h"
#include "pretrained/operator.h"
#include "pretrained/weights.h"
#include "program/fresh_weights.h"

namespace netc::testing {
namespace {

Json recorded_model(std::string_view class_name) {
  for (const Json& model : read_records("pretrained")) {
    if (model["config"].value("architectures", Json()) == Json::array({class_name})) return model;
  }
  throw std::logic_error("no such record");
}

void save_checkpoint(const std::string& folder, const Json& model) {
  std::filesystem::create_directories(folder);
  save(folder + "/config.json", model["config"].dump());
  std::vector<StoredTensor> tensors;
  for (const auto& item : model["tensors"].items()) {
    const auto load = [key = item.key(), shape = item.value().get<Shape>()] {
      return weight_values(key, shape, DType::Float32);
    };
    tensors.push_back({.key = item.key(), .shape = item.value(), .load = load});
  }
  OutputFile file(folder + "/model.safetensors");
  write_safetensors(file, tensors);
  file.commit();
}

/// Throws its diagnostics.
Graph resolved(const std::string& script, const Shape& input = {2, 7}) {
  Contract contract{.inputs = {{.shape = input}}};
  contract.inputs[0].shape[0] = kSymbolicBatch;
  Graph graph = resolve(read_script("test", script, full_catalogue()), contract, full_catalogue());
  if (!graph.ok()) throw Failure(graph.diagnostics);
  return graph;
}

WeightLoader weights_of(const Graph& graph, const WeightsFile* given = nullptr) {
  return WeightSources(graph, given).loader([&] { return fresh_weights(graph.program, 0); });
}

Array run(const std::string& script, const Shape& input = {2, 7}) {
  const Graph graph = resolved(script, input);
  const Tensor x = input_values("x", input, graph.program.type(graph.program.inputs[0].value).dtype);
  return run_on_engine(graph.program, weights_of(graph), {x});
}

TEST_CASE_METHOD(Folder, "each family computes what its maker computes") {
  const Json model = GENERATE(from_range(read_records("pretrained")));
  save_checkpoint("tiny", model);
  for (const auto& output : model["outputs"].items()) {
    INFO(model["config"].dump() << " " << output.key());
    const Array result = run(formatted("pretrained('tiny', output='{}')", output.key()), model["input"]);
    CHECK(result.shape == output.value()["shape"].get<Shape>());
    CHECK(distance_from_digest(result, output.value()["values"]) <= output.value()["atol"].get<double>());
  }
}

TEST_CASE_METHOD(Folder, "counting needs only config.json") {
  const auto [config, output, input, parameters] = GENERATE(table<std::string, std::string, Shape, Index>({
      {R"({"architecture": "resnet18"})", "features", {1, 3, 224, 224}, 11'689'512},
      {R"({"model_type": "resnet", "num_labels": 1000})", "logits", {1, 3, 64, 64}, 25'557'032},
      {R"({"model_type": "vit", "num_labels": 1000})", "logits", {1, 3, 224, 224}, 86'567'656},
      {R"({"model_type": "gpt2", "n_layer": 6})", "logits", {1, 5}, 81'912'576},
  }));
  save("config.json", config);
  const Graph graph = resolved(formatted("pretrained('.', output='{}')", output), input);
  CHECK(total_costs(graph.program).parameters == parameters);
  CHECK_FAILS(weights_of(graph), "no model.safetensors");
}

TEST_CASE_METHOD(Folder, "what netc does not implement is refused by name") {
  const auto [config, words] = GENERATE(table<std::string, std::string>({
      {R"({"model_type": "t5"})", R"(`model_type` = "t5")"},
      {R"({"architecture": "resnet50d"})", R"(`architecture` = "resnet50d")"},
      {R"({"model_type": "llama", "rope_scaling": {"type": "yarn"}})", R"(`rope_scaling/type` = "yarn")"},
      {R"({"model_type": "llama", "quantization_config": {"bits": 4}})", "`quantization_config`"},
      {R"({"model_type": "bert", "position_embedding_type": "relative_key"})", "`position_embedding_type`"},
      {R"({"model_type": "bert", "hidden_act": "mish"})", "`hidden_act`"},
      {R"({"model_type": "bert", "num_attention_heads": 0})", "is not a size"},
      {R"({"model_type": "gpt2", "n_layer": 1000000000})", "`n_layer`"},
      {R"({"model_type": "gpt2", "n_positions": 6})", "7 tokens, but the model has 6 positions"},
      {R"({"model_type": )", "is not JSON"},
      {"[]", "neither"},
  }));
  save("config.json", config);
  CHECK_FAILS(resolved("pretrained('.')"), words);
  CHECK_FAILS(resolved("pretrained('.', provider='mine')"), "`provider`");
}

TEST_CASE_METHOD(Folder, "a head that the file lacks is never made up") {
  Json model = recorded_model("BertModel");
  model["tensors"].erase("pooler.dense.weight");
  model["tensors"].erase("pooler.dense.bias");
  save_checkpoint("tiny", model);
  CHECK_FAILS(run("pretrained('tiny', output='logits')"), "has no `cls.predictions");
  CHECK_FAILS(run("pretrained('tiny', output='pooled')"), "has no `pooler.dense.weight`");
  const Graph graph = resolved("pretrained('tiny')");
  const WeightLoader weights = weights_of(graph);
  CHECK_FAILS(weights(static_cast<int>(graph.program.weights.size()) - 1), "without that head");
}

TEST_CASE_METHOD(Folder, "an absent head without a bias is not missed if nothing reads it") {
  save_checkpoint("tiny", recorded_model("LlamaModel"));
  CHECK(run("pretrained('tiny', output='logits') / constant(1, value=3)").values == std::vector<double>(2, 3));
  const Graph graph = resolved("pretrained('tiny', output='logits') / constant(1) / linear(1)");
  const WeightLoader weights = weights_of(graph);
  CHECK(weights(static_cast<int>(graph.program.weights.size()) - 2).shape == Shape{1, 1});
}

TEST_CASE_METHOD(Folder, "the pooler that HNDL saves for a ViT without one is skipped, beside a model that has one") {
  save_checkpoint("bare", recorded_model("ViTForImageClassification"));
  save_checkpoint("pooled", recorded_model("ViTModel"));
  const Graph graph = resolved("add(pretrained(x, 'bare', name='a'), pretrained(x, 'pooled'))", {2, 3, 8, 12});
  WeightsFile given{.tensors = {{.key = "nodes.n_a.model.pooler.dense.weight", .shape = {12, 12}}}};
  for (const WeightDecl& weight : graph.program.weights) {
    given.tensors.push_back({.key = canonical_key(graph.program, weight), .shape = weight.shape});
  }
  CHECK_NOTHROW(weights_of(graph, &given));
}

TEST_CASE_METHOD(Folder, "stored masks are skipped, but layers that the config leaves out are not") {
  Json model = recorded_model("GPT2LMHeadModel");
  model["tensors"]["transformer.h.0.attn.bias"] = {1, 1, 8, 8};
  save_checkpoint("whole", model);
  CHECK(run("pretrained('whole/model.safetensors', config='whole/config.json')").shape == Shape{2, 7, 12});
  model["config"]["n_layer"] = 1;
  save_checkpoint("cut", model);
  CHECK_FAILS(run("pretrained('cut')"), "transformer.h.1.");
}

TEST_CASE_METHOD(Folder, "given weights join a checkpoint's, or replace them") {
  save_checkpoint("tiny", recorded_model("GPT2Model"));
  const Graph graph = resolved("pretrained('tiny') / linear(2, bias=False)");
  const Program& program = graph.program;
  const WeightLoader fresh = fresh_weights(program, 1);
  const int last = static_cast<int>(program.weights.size()) - 1;
  const bool replace = GENERATE(false, true);
  WeightsFile given;
  for (int index = replace ? 0 : last; index <= last; ++index) {
    const WeightDecl& weight = program.weights[index];
    given.tensors.push_back(
        {.key = canonical_key(program, weight), .shape = weight.shape, .load = [=] { return fresh(index); }});
  }
  const WeightLoader weights = weights_of(graph, &given);
  CHECK(floats(weights(last)) == floats(fresh(last)));
  CHECK(floats(weights(0)) == floats(replace ? fresh(0) : weights_of(graph)(0)));
}

TEST_CASE_METHOD(Folder, "given weights may have the published keys") {
  save_checkpoint("tuned", recorded_model("GPT2LMHeadModel"));
  std::filesystem::copy("tuned/config.json", "config.json");
  const WeightsFile given = open_weights("tuned/model.safetensors");
  CHECK(floats(weights_of(resolved("pretrained('.')"), &given)(3)) ==
        floats(weights_of(resolved("pretrained('tuned')"))(3)));
}

TEST_CASE_METHOD(Folder, "init replaces a checkpoint's values") {
  save_checkpoint("tiny", recorded_model("BertForSequenceClassification"));
  const Array logits =
      run("pretrained('tiny', output='logits', init={'model.classifier.weight': 0, 'model.classifier.bias': 3})");
  CHECK(logits.values == std::vector<double>(4, 3));
}

TEST_CASE_METHOD(Folder, "hf:// reads the local cache") {
  setenv("HF_HUB_CACHE", "hub", 1);  // NOLINT(concurrency-mt-unsafe)
  CHECK_FAILS(resolved("pretrained('hf://us/tiny@v2')"),
              "hf download us/tiny config.json model.safetensors --revision v2");
  CHECK_FAILS(resolved("pretrained('hf://tiny')"), "hf://OWNER/REPO");
  save_checkpoint("hub/models--us--tiny/snapshots/abc123", recorded_model("GPT2Model"));
  std::filesystem::create_directory("hub/models--us--tiny/refs");
  save("hub/models--us--tiny/refs/main", "abc123");
  CHECK(resolved("pretrained('hf://us/tiny')").nodes[0].args().text("revision") == "abc123");
  CHECK(run("pretrained('hf://us/tiny@abc123')").values == run("pretrained('hf://us/tiny', revision='abc123')").values);
  CHECK_FAILS(resolved("pretrained('hf://us/tiny', revision='def456')"), "E_CONSTRAINT");
}

TEST_CASE_METHOD(Folder, "a local checkpoint's revision is the digest that HNDL gives it") {
  save("config.json", R"({"model_type": "gpt2", "n_layer": 1})");
  save("model.safetensors", std::string(1000, 'w'));
  CHECK_FAILS(resolved("pretrained('.', revision='old')"), "is 4f883772c31a873a,");
  CHECK(resolved("pretrained('model.safetensors', config='config.json', revision='9b55eebd14312eff')").ok());
  save("model.safetensors", std::string(1'000'000, 'w'));  // It is read in several blocks.
  CHECK_FAILS(resolved("pretrained('.', revision='old')"), "is 8df173067f4dd5c8,");
}

}  // namespace
}  // namespace netc::testing
