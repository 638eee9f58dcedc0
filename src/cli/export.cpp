// `export`, and `init`, which is an export of fresh weights.

#include "cli/commands.h"
#include "cli/run_report.h"
#include "io/onnx.h"
#include "io/safetensors.h"
#include "program/fresh_weights.h"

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

/// A stream has no extension to go by.
bool suits_safetensors(const std::string& path) {
  return extension_of(path) == ".safetensors" || path == "-" || path.starts_with("/dev/");
}

/// Every key of PyTorch's state dict, tied ones included, so that a strict `load_state_dict` takes the file.
void write_weights(const std::string& path, const Model& model, const WeightLoader& weights) {
  const Program& program = model.program();
  std::vector<StoredTensor> tensors;
  for (int index = 0; index < std::ssize(program.weights); ++index) {
    const WeightDecl& weight = program.weights[index];
    tensors.push_back({canonical_key(program, weight), weight.shape, weight.dtype});
    tensors.back().load = [&weights, source = weight.alias_of >= 0 ? weight.alias_of : index] {
      return weights(source);
    };
  }
  OutputFile file(path);
  write_safetensors(file, std::move(tensors));
  model.check_weights_unchanged();
  file.commit();
}

}  // namespace

int init_command(const Options& options, Console& console) {
  if (!options.model.seed) fail(Code::Usage, "init needs --seed N, so that the same weights can be drawn again");
  const Model model(options.model);
  const std::string path = only_destination(model, options, "weights.safetensors");
  if (!suits_safetensors(path)) fail(Code::Usage, "init writes a .safetensors file, so not {}", path);
  write_weights(path, model, fresh_weights(model.program(), *options.model.seed));
  return report_files({&path, 1}, model.program(), options, console);
}

int export_command(const Options& options, Console& console) {
  Model model(options.model);
  const std::string path = only_destination(model, options, "model.onnx");
  std::vector<std::string> written{path};
  if (extension_of(path) == ".onnx") {
    written = onnx::translate(model.program(), model.load_weights()).write(path, onnx::kLargestModel, [&] {
      model.check_weights_unchanged();
    });
  } else if (extension_of(path) == ".safetensors") {
    write_weights(path, model, model.load_weights());
  } else {
    fail(Code::Usage, "export writes an .onnx or a .safetensors file, so not {}", path);
  }
  return report_files(written, model.program(), options, console);
}

}  // namespace netc
