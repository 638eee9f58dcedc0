// The families against their makers' answers, which tools/oracles/record_checkpoints.py recorded.

#include "pretrained/tiny_checkpoints.h"

namespace netc::testing {
namespace {

TEST_CASE_METHOD(Folder, "each family computes what its maker computes") {
  const Json model = GENERATE(from_range(read_records("pretrained")));
  save_checkpoint("tiny", model);
  check_as_recorded(model, "tiny");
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
      {R"({"model_type": "bert", "is_causal": true})", "`is_causal` = true"},
      {R"({"model_type": "bert", "add_cross_attention": true})", "`add_cross_attention`"},
      {R"({"model_type": "gpt2", "add_cross_attention": true})", "`add_cross_attention`"},
      {R"({"model_type": "gpt2", "num_attention_heads": 7})", "`num_attention_heads` = 7"},
      {R"({"model_type": "gpt2", "max_position_embeddings": 6})", "the model has 6 positions"},
      {R"({"model_type": "llama", "per_layer_config": {"0": {"mlp_bias": true}}})", "`per_layer_config`"},
      {R"({"model_type": "llama", "configuration_files": ["config.4.0.0.json"]})", "`configuration_files`"},
      {R"({"model_type": "llama", "auto_map": {"AutoModel": "mine.Model"}})", "`auto_map/AutoModel`"},
      {R"({"model_type": "llama", "rope_parameters": {"full_attention": {"rope_theta": 5}}})", "full_attention`"},
      {R"({"model_type": "llama", "rope_scaling": {"type": "linear"}, "partial_rotary_factor": 0.5})", "`partial_"},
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

TEST_CASE_METHOD(Folder, "an image model's settings that netc does not implement are refused by name") {
  const auto [fields, words] = GENERATE(table<std::string, std::string>({
      {R"("model_type": "vit", "is_causal": true)", "`is_causal`"},
      {R"("model_type": "vit", "patch_size": [8, 8, 8])", "`patch_size`"},
      {R"("model_args": {"aa_layer": "blur"})", "`model_args/aa_layer`"},
      {R"("model_args": {"block_args": {"attn_layer": "se"}})", "`model_args/block_args`"},
      {R"("model_args": {"norm_layer": "groupnorm"})", "`model_args/norm_layer`"},
      {R"("model_args": {"act_layer": "mish"})", "`model_args/act_layer`"},
      {R"("model_args": {"features_only": true})", "`model_args/features_only`"},
      {R"("model_args": {"new/~": 1})", "`model_args/new"},
      {R"("model_args": {"output_stride": 4})", "`model_args/output_stride`"},
      {R"("model_args": {"layers": [1, 1]})", "`model_args/layers`"},
      {R"("model_args": {"cardinality": 2})", "timm cannot build"},
      {R"("model_args": {"global_pool": ""})", "`model_args/global_pool`"},
      {R"("model_args": {"global_pool": "token"})", "`model_args/global_pool`"},
      {R"("global_pool": "max")", "`global_pool`"},
      {R"("pretrained_cfg": {"label_offset": 1})", "`pretrained_cfg/label_offset`"},
  }));
  save("config.json", R"({"architecture": "resnet18", )" + fields + "}");
  CHECK_FAILS(resolved("pretrained('.', output='logits')", {1, 3, 224, 224}), words);
}

TEST_CASE_METHOD(Folder, "settings that the maker does not read change nothing") {
  const auto [name, fields] = GENERATE(table<std::string, std::string>({
      {"resnet34", R"({"global_pool": "max", "quantization_config": {"bits": 4}, "transformers_weights": "absent"})"},
      {"resnet34",
       R"({"model_args": {"drop_rate": 0.5, "aa_layer": null, "pruned": true, "norm_layer": "batchnorm"}})"},
      {"ViTForImageClassification", R"({"add_cross_attention": true, "pooler_act": "relu", "is_decoder": true})"},
      {"GPT2LMHeadModel", R"({"architectures": ["FSDPGPT2LMHeadModel"], "auto_map": {"AutoTokenizer": "mine.Words"}})"},
  }));
  Json model = recorded_model(name);
  model["config"].merge_patch(Json::parse(fields));
  save_checkpoint("tiny", model);
  check_as_recorded(model, "tiny");
}

TEST_CASE_METHOD(Folder, "a timm config may be flat, and its architecture may have a tag") {
  Json model = recorded_model("resnet18");
  model["config"] = {{"architecture", "resnet18.a1_in1k"}, {"num_classes", 3}, {"input_size", {3, 32, 48}}};
  save_checkpoint("tiny", model);
  check_as_recorded(model, "tiny");
  save("config.json", R"({"architecture": "resnet18", "input_size": [1, 32, 48]})");
  CHECK(resolved("pretrained('.')", {1, 1, 8, 8}).ok());
}

TEST_CASE_METHOD(Folder, "a timm model's image has the config's size where nothing else settles it") {
  save("config.json", R"({"architecture": "resnet18", "pretrained_cfg": {"input_size": [3, 32, 48]}})");
  const auto [declared, settled] = GENERATE(table<Shape, Shape>({
      {{1, kUnknown, kUnknown, kUnknown}, {1, 3, 32, 48}},
      {{1, 3, 20, kUnknown}, {1, 3, 20, 48}},
  }));
  const Program program = resolved("relu() / pretrained('.')", declared).program;
  CHECK(program.type(program.inputs[0].value).shape == settled);
}

TEST_CASE_METHOD(Folder, "a decoder classifies each row at its last token that is not padding") {
  Json model = recorded_model("LlamaForSequenceClassification");
  save_checkpoint("tiny", model);
  const auto score = [](const Shape& shape, std::vector<double> ids) {
    const Graph graph = resolved("pretrained('tiny', output='logits')", shape);
    return run_on_engine(graph.program, weights_of(graph), {to_tensor({shape, std::move(ids)}, DType::Int64)}).values;
  };
  CHECK_THAT(score({1, 5}, {3, 0, 4, 0, 0}), Catch::Approx(score({1, 3}, {3, 0, 4})).margin(1e-5));
  CHECK_THAT(score({1, 3}, {0, 0, 0}), Catch::Approx(score({1, 1}, {0})).margin(1e-5));
}

TEST_CASE_METHOD(Folder, "another task's head never gives way to the vocabulary's") {
  Json model = recorded_model("GPT2ForSequenceClassification");
  model["config"]["architectures"] = {GENERATE("GPT2ForQuestionAnswering", "RewardModel")};
  save_checkpoint("tiny", model);
  CHECK_FAILS(run("pretrained('tiny', output='logits')"), "`architectures/0`");
  CHECK(run("pretrained('tiny')").shape == Shape{2, 7, 12});
  model["config"].erase("architectures");
  save_checkpoint("tiny", model);
  CHECK_FAILS(run("pretrained('tiny', output='logits')"), "has `score.weight`, a classifier's head");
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

}  // namespace
}  // namespace netc::testing
