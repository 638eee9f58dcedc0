// `export`, and `init`, which is an export of fresh weights.

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/overwrites.h"
#include "hndl/writer.h"
#include "io/onnx/model_file.h"
#include "io/onnx/translate.h"
#include "io/weights/binding.h"
#include "io/weights/safetensors.h"
#include "library/internals.h"
#include "program/fresh_weights.h"
#include "report/json.h"

namespace netc {
namespace {

std::string only_destination(const PortFiles& files, const Options& options, std::string_view example) {
  if (files.outputs.size() != 1) fail(Code::Usage, "name one file to write, as in `--output {}`", example);
  const std::string& path = files.outputs[0].path;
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

/// The script and its sidecar. It needs no weights, unless they settle a width.
std::vector<std::string> write_hndl(const std::string& path, Model& model, const Options& options) {
  const std::vector<std::string> paths{path, std::filesystem::path(path).replace_extension(".json")};
  if (!options.load.weights.empty()) model.weights_file();  // So that it counts as read.
  reject_overwrites(paths, *options.files_read);
  hndl::Files files;
  try {
    files = hndl::write(*model.script(), model.graph());
  } catch (const Failure& failure) {
    throw ScriptFailure(failure.diagnostics, model.script());
  }
  OutputFile script(paths[0]);
  OutputFile sidecar(paths[1]);
  script.write(files.script);
  sidecar.write(files.sidecar);
  script.close();
  sidecar.close();
  script.commit();
  sidecar.commit();
  return paths;
}

std::vector<std::string> write_with_weights(const std::string& path, Model& model, const Options& options) {
  const bool is_onnx = extension_of(path) == ".onnx";
  const WeightLoader weights = model.load_weights();
  reject_overwrites(is_onnx ? std::vector{path, onnx::data_path(path)} : std::vector{path}, *options.files_read);
  try {
    if (is_onnx) {
      return onnx::write_model(onnx::translate(model.program(), weights), path,
                               [&] { model.check_weights_unchanged(); });
    }
    write_weights(path, model, weights);
    return {path};
  } catch (const Failure&) {
    model.check_weights_unchanged();  // Writing from a mapped file that has been cut short fails as a bad address.
    throw;
  }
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
  const auto [network, files] = options.scripts[0].load_with_files(options.load);
  const Model& model = Internals::model_of(network);
  const std::string path = only_destination(files, options, "weights.safetensors");
  if (extension_of(path) != ".safetensors" && !is_stream(path)) {
    fail(Code::Usage, "init writes a .safetensors file, so not {}", path);
  }
  reject_overwrites({&path, 1}, *options.files_read);
  if (!options.force && output_target(path).replaces) {
    fail(Code::Usage, "{} exists, and may hold trained weights; to replace them with random ones, add --force", path);
  }
  write_weights(path, model, fresh_weights(model.program(), *options.load.seed));
  if (options.format == Format::Json) console.print(files_json({path}, network));
  return 0;
}

int export_command(const Options& options, Console& console) {
  const auto [network, files] = options.scripts[0].load_with_files(options.load);
  Model& model = Internals::model_of(network);
  const std::string path = only_destination(files, options, "model.onnx");
  const std::string extension = extension_of(path);
  if (!is_one_of(extension, ".onnx .hndl .safetensors")) {
    fail(Code::Usage, "export writes an .onnx, a .hndl or a .safetensors file, so not {}", path);
  }
  const auto written =
      extension == ".hndl" ? write_hndl(path, model, options) : write_with_weights(path, model, options);
  if (options.format == Format::Json) console.print(files_json(written, network));
  return 0;
}

}  // namespace netc
