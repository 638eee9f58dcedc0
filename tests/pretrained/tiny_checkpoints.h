#pragma once

// Writes and runs the checkpoints that tools/oracles/record_checkpoints.py recorded.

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

/// The first that this class of transformers saved, or that has this architecture of timm's.
inline Json recorded_model(std::string_view name) {
  for (const Json& model : read_records("pretrained")) {
    if (model["config"].value("architectures", Json()) == Json::array({name})) return model;
    if (model["config"].value("architecture", "") == name) return model;
  }
  throw std::logic_error("no such record");
}

/// A record's tensors, each under the key that `rename` gives it.
inline WeightsFile recorded_weights(const Json& model,
                                    const std::function<std::string(std::string)>& rename = std::identity()) {
  WeightsFile file{.path = "given"};
  for (const auto& item : model["tensors"].items()) {
    const auto load = [key = item.key(), shape = item.value().get<Shape>()] {
      return weight_values(key, shape, DType::Float32);
    };
    file.tensors.push_back({.key = rename(item.key()), .shape = item.value(), .load = load});
  }
  return file;
}

inline void save_weights(const std::string& path, const WeightsFile& weights) {
  OutputFile file(path);
  write_safetensors(file, weights.tensors);
  file.commit();
}

inline void save_checkpoint(const std::string& folder, const Json& model) {
  std::filesystem::create_directories(folder);
  save(folder + "/config.json", model["config"].dump());
  save_weights(folder + "/model.safetensors", recorded_weights(model));
}

/// Throws its diagnostics.
inline Graph resolved(const std::string& script, const Shape& input = {2, 7}) {
  Contract contract{.inputs = {{.shape = input}}};
  contract.inputs[0].shape[0] = kSymbolicBatch;
  Graph graph = resolve(read_script("test", script, full_catalogue()), contract, full_catalogue());
  if (!graph.ok()) throw Failure(graph.diagnostics);
  return graph;
}

inline WeightLoader weights_of(const Graph& graph, const WeightsFile* given = nullptr) {
  return WeightSources(graph, given).loader([&] { return fresh_weights(graph.program, 0); });
}

inline Array run(const std::string& script, const Shape& input = {2, 7}, const WeightsFile* given = nullptr) {
  const Graph graph = resolved(script, input);
  const Tensor x = input_values("x", input, graph.program.type(graph.program.inputs[0].value).dtype);
  return run_on_engine(graph.program, weights_of(graph, given), {x});
}

/// Runs the checkpoint in `source` on the record's input, and compares each output with its maker's.
inline void check_as_recorded(const Json& model, std::string_view source, const WeightsFile* given = nullptr) {
  for (const auto& output : model["outputs"].items()) {
    INFO(model["config"].dump() << " " << output.key());
    const Array result = run(formatted("pretrained('{}', output='{}')", source, output.key()), model["input"], given);
    CHECK(result.shape == output.value()["shape"].get<Shape>());
    CHECK(distance_from_digest(result, output.value()["values"]) <= output.value()["atol"].get<double>());
  }
}

}  // namespace netc::testing
