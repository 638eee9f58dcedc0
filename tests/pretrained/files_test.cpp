// Finding a checkpoint's files, and fitting their keys to the model.

#include "io/input_file.h"
#include "io/output_file.h"
#include "pretrained/hub_cache.h"
#include "pretrained/tiny_checkpoints.h"

namespace netc::testing {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): the tests have one thread.
void keep_cache_in(const char* variable, const char* value) {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME"}) unsetenv(name);
  setenv(variable, value, 1);
}

TEST_CASE("the cache's place may name other variables") {
  const auto [home, root] = GENERATE(table<std::string, std::string>({
      {"$NETC_SCRATCH/hf", "/big/hf/hub"},
      {"${NETC_SCRATCH}x$NETC_SCRATCH", "/bigx/big/hub"},
      {"$NETC_SCRATCH2/${NETC_SCRATCH/$", "$NETC_SCRATCH2/${NETC_SCRATCH/$/hub"},
  }));
  setenv("NETC_SCRATCH", "/big", 1);
  keep_cache_in("HF_HOME", home.c_str());
  CHECK(pretrained::cache_root().string() == root);
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE_METHOD(Folder, "hf:// reads the local cache") {
  keep_cache_in("HF_HUB_CACHE", "hub");
  CHECK_FAILS(resolved("pretrained('hf://us/tiny@v2')"),
              "hf download us/tiny config.json 'model*.safetensors*' 'adapter_config*' --revision v2");
  CHECK_FAILS(resolved("pretrained('hf://us/tiny@a;b')"), "--revision 'a;b'");
  for (const std::string_view name : {"", "a/b/c", "us/", "/tiny", "us/ti ny", "--help", "us/tiny@"}) {
    CHECK_FAILS(resolved(formatted("pretrained('hf://{}')", name)), "hf://OWNER/REPO");
  }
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

TEST_CASE_METHOD(Folder, "a repository need not have an owner, and one without weights says how to fetch either kind") {
  keep_cache_in("HF_HUB_CACHE", "hub");
  const Json model = recorded_model("GPT2Model");
  save_checkpoint("hub/models--tiny/snapshots/abc", model);
  check_as_recorded(model, "hf://tiny@abc");
  std::filesystem::remove("hub/models--tiny/snapshots/abc/model.safetensors");
  CHECK_FAILS(run("pretrained('hf://tiny@abc')"), "hf download tiny config.json 'model*.safetensors*'");
  CHECK_FAILS(run("pretrained('hf://tiny@abc')"), "hf download tiny config.json 'pytorch_model*.bin*'");
}

TEST_CASE_METHOD(Folder, "a timm repository that names other weights is refused") {
  keep_cache_in("HF_HUB_CACHE", "hub");
  Json model = recorded_model("resnet34");
  model["config"]["pretrained_cfg"]["hf_hub_filename"] = "ema.bin";
  save_checkpoint("hub/models--tiny/snapshots/abc", model);
  CHECK_FAILS(run("pretrained('hf://tiny@abc')", model["input"]), "hf_hub_filename`");
  check_as_recorded(model, "hub/models--tiny/snapshots/abc");
}

TEST_CASE_METHOD(Folder, "an adapter is refused, in the folder or in the weights") {
  Json model = recorded_model("LlamaForCausalLM");
  save_checkpoint("tiny", model);
  save("tiny/adapter_config.json", R"({"peft_type": "LORA"})");
  CHECK_FAILS(resolved("pretrained('tiny')"), "tiny/adapter_config.json describes a PEFT adapter");
  CHECK(run("pretrained('tiny/model.safetensors', config='tiny/config.json')").shape == Shape{2, 7, 12});
  std::filesystem::remove("tiny/config.json");
  CHECK_FAILS(resolved("pretrained('tiny')"), "describes a PEFT adapter");
  model["tensors"]["base_model.model.model.layers.0.self_attn.q_proj.lora_A.weight"] = {2, 12};
  save_checkpoint("mixed", model);
  CHECK_FAILS(run("pretrained('mixed')"), "lora_A.weight`, so it was saved with a PEFT adapter");
  const WeightsFile given = recorded_weights(model, [](const std::string& key) { return "base_model.model." + key; });
  CHECK_FAILS(run("pretrained('mixed')", {2, 7}, &given), "given has `base_model.model.");
}

TEST_CASE_METHOD(Folder, "transformers_weights names the file that is read") {
  Json model = recorded_model("GPT2Model");
  model["config"]["transformers_weights"] = "tuned.safetensors";
  save_checkpoint("tiny", model);
  CHECK_FAILS(run("pretrained('tiny')"), "no tuned.safetensors, which its `transformers_weights` names");
  std::filesystem::rename("tiny/model.safetensors", "tiny/tuned.safetensors");
  save("tiny/model.safetensors", "stale");
  check_as_recorded(model, "tiny");
  model["config"]["transformers_weights"] = GENERATE("a/../../tiny/tuned.safetensors", "/tuned.safetensors", "");
  save_checkpoint("other", model);
  CHECK_FAILS(run("pretrained('other')"), "is not a file in the checkpoint's folder");
}

// A reader is chosen by a file's content, so one format can stand for all.
TEST_CASE_METHOD(Folder, "a folder's weights may have any of the maker's names") {
  const Json llama = recorded_model("LlamaModel");
  save_checkpoint("llama", llama);
  std::filesystem::rename("llama/model.safetensors", "llama/part.bin");
  save("llama/pytorch_model.bin.index.json", R"({"weight_map": {"norm.weight": "part.bin"}})");
  check_as_recorded(llama, "llama");
  const Json resnet = recorded_model("resnet34");
  save_checkpoint("resnet", resnet);
  std::filesystem::rename("resnet/model.safetensors", "resnet/model.pth");
  check_as_recorded(resnet, "resnet");
}

TEST_CASE_METHOD(Folder, "published keys may be wrapped, at the start or in the middle") {
  const Json model = recorded_model(GENERATE("BertForSequenceClassification", "ViTForImageClassification", "resnet34"));
  const auto [prefix, infix] = GENERATE(table<std::string, std::string>(
      {{"module.", ""}, {"_orig_mod.module.", ""}, {"", "_orig_mod."}, {"module.module.", "module._orig_mod."}}));
  const WeightsFile wrapped = recorded_weights(model, [&, &prefix = prefix, &infix = infix](std::string key) {
    return prefix + key.insert(key.find('.') + 1, infix);
  });
  save("config.json", model["config"].dump());
  check_as_recorded(model, ".", &wrapped);
  save_weights("model.safetensors", wrapped);
  check_as_recorded(model, ".");
}

TEST_CASE_METHOD(Folder, "weights behind another prefix are neither passed over nor blamed on the head") {
  const Json model = recorded_model("BertForSequenceClassification");
  const std::string script = "pretrained('tiny', output='logits')";
  save_checkpoint("tiny", model);
  const WeightsFile prefixed = recorded_weights(model, [](const std::string& key) { return "net." + key; });
  CHECK_FAILS(run(script, {2, 7}, &prefixed), "fits no weight, but looks like `n0.model.");
  save_weights("tiny/model.safetensors", prefixed);
  CHECK_FAILS(run(script), "` where the model has `");
  save_weights("tiny/model.safetensors", recorded_weights(model, [](const std::string& key) {
                 return key.starts_with("classifier") ? "head." + key : key;
               }));
  CHECK_FAILS(run(script), "has no `classifier.weight`, except behind a prefix");
  save_weights("tiny/model.safetensors", recorded_weights(recorded_model("GPT2Model")));
  CHECK_FAILS(run(script), "has none of the weights that the config describes");
}

TEST_CASE_METHOD(Folder, "a tuned backbone beside its head is not passed over for the checkpoint") {
  const Json model = recorded_model("GPT2Model");
  save_checkpoint("tiny", model);
  WeightsFile given = recorded_weights(model, [](const std::string& key) { return "backbone." + key; });
  given.tensors.push_back({.key = "head.weight", .shape = {2, 12}});
  const Graph graph = resolved("pretrained('tiny', name='backbone') / linear(2, bias=False, name='head')");
  CHECK_FAILS(weights_of(graph, &given), "looks like `backbone.model.");
}

TEST_CASE_METHOD(Folder, "of a model and its moving average, neither is taken unasked") {
  const Json model = recorded_model("LlamaModel");
  save_checkpoint("tiny", model);
  WeightsFile given = recorded_weights(model, [](const std::string& key) { return "model." + key; });
  const WeightsFile average = recorded_weights(model, [](const std::string& key) { return "ema." + key; });
  given.tensors.insert(given.tensors.end(), average.tensors.begin(), average.tensors.end());
  CHECK_FAILS(run("pretrained('tiny')", {2, 7}, &given), "`model.embed_tokens.weight` and `ema.embed_tokens.weight`");
}

TEST_CASE_METHOD(Folder, "a tied head may be stored too, with the same values") {
  Json model = recorded_model("GPT2LMHeadModel");
  save_checkpoint("tiny", model);
  WeightsFile given = recorded_weights(model);
  StoredTensor head = *std::ranges::find(given.tensors, "transformer.wte.weight", &StoredTensor::key);
  head.key = "lm_head.weight";
  given.tensors.push_back(head);
  check_as_recorded(model, "tiny", &given);
  model["tensors"]["lm_head.weight"] = head.shape;
  save_checkpoint("tiny", model);
  CHECK_FAILS(run("pretrained('tiny', output='logits')"), "set `tie_word_embeddings` to false");
}

TEST_CASE_METHOD(Folder, "a checkpoint's files count as read, so that no result replaces them") {
  save_checkpoint("tiny", recorded_model("GPT2Model"));
  const ReadLog log;
  run("pretrained('tiny')");
  CHECK(log.name_of(output_target("tiny/config.json").file) == "tiny/config.json");
  CHECK(log.name_of(output_target("tiny/model.safetensors").file) == "tiny/model.safetensors");
}

TEST_CASE_METHOD(Folder, "no key rule is offered for a checkpoint's own file, on which it would not act") {
  Json model = recorded_model("GPT2LMHeadModel");
  model["config"]["n_layer"] = 1;
  save_checkpoint("tiny", model);
  const std::string said = failure_of([] { run("pretrained('tiny', output='logits')"); });
  CHECK_THAT(said, Catch::Contains("E_WEIGHTS") && !Catch::Contains("--"));
}

}  // namespace
}  // namespace netc::testing
