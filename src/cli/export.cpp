// `export`, and `init`, which is an export of fresh weights.

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "io/onnx/model_file.h"
#include "io/onnx/translate.h"
#include "io/weights/binding.h"
#include "io/weights/safetensors.h"
#include "library/internals.h"
#include "program/fresh_weights.h"
#include "report/json.h"

namespace netc {
namespace {

std::string only_destination(const Model& model, const Options& options, std::string_view example) {
  if (model.destinations().size() != 1) fail(Code::Usage, "name one file to write, as in `--output {}`", example);
  const std::string& path = model.destinations()[0].path;
  if (options.format == Format::Json && is_standard_output(path)) {
    fail(Code::Usage, "standard output cannot carry both a file and --format json");
  }
  return path;
}

/// Every key of PyTorch's state dict, tied ones included, so that a strict `load_state_dict` takes the file.
void write_weights(const std::string& path, const Model& model, const WeightLoader& weights) {
  const Program& program = model.program();
  std::vector<StoredTensor> tensors;
  for (int index = 0; index < std::ssize(program.weights); ++index) {
    const WeightDecl& weight = program.weights[index];
    tensors.push_back({canonical_key(program, weight), weight.shape, weight.dtype});
    tensors.back().load = [&weights, source = program.stored_weight(index)] { return weights(source); };
  }
  OutputFile file(path);
  write_safetensors(file, std::move(tensors));
  model.check_weights_unchanged();
  file.commit();
}

std::string files_json(const std::vector<std::string>& paths, const Network& network) {
  Json document;
  document["files"] = paths;
  document["parameters"] = network.parameters();
  document["diagnostics"] = Json::array();
  return json_text(document);
}

}  // namespace

int init_command(const Options& options, Console& console) {
  if (!options.load.seed) fail(Code::Usage, "init needs --seed N, so that the same weights can be drawn again");
  const Network network = options.scripts[0].load(options.load);
  const Model& model = Internals::model_of(network);
  const std::string path = only_destination(model, options, "weights.safetensors");
  if (extension_of(path) != ".safetensors" && !is_stream(path)) {
    fail(Code::Usage, "init writes a .safetensors file, so not {}", path);
  }
  write_weights(path, model, fresh_weights(model.program(), *options.load.seed));
  if (options.format == Format::Json) console.print(files_json({path}, network));
  return 0;
}

int export_command(const Options& options, Console& console) {
  const Network network = options.scripts[0].load(options.load);
  Model& model = Internals::model_of(network);
  const std::string path = only_destination(model, options, "model.onnx");
  std::vector<std::string> written{path};
  if (extension_of(path) == ".onnx") {
    const onnx::Graph graph = onnx::translate(model.program(), model.load_weights());
    written = onnx::write_model(graph, path, [&] { model.check_weights_unchanged(); });
  } else if (extension_of(path) == ".safetensors") {
    write_weights(path, model, model.load_weights());
  } else {
    fail(Code::Usage, "export writes an .onnx or a .safetensors file, so not {}", path);
  }
  if (options.format == Format::Json) console.print(files_json(written, network));
  return 0;
}

}  // namespace netc
