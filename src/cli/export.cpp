// `export`, and `init`, which is an export of fresh weights.

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/overwrites.h"
#include "hndl/writer.h"
#include "io/onnx/model_file.h"
#include "io/onnx/translate.h"
#include "io/onnx/trials.h"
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

struct Written {
  std::vector<std::string> files;
  std::map<char, std::string> fixed;  ///< The named sizes that the files hold one value of, each with the reason.
};

/// The inputs', in the order of their letters.
std::vector<onnx::NamedSize> named_sizes(const Contract& contract) {
  std::vector<onnx::NamedSize> sizes;
  for (int input = 0; input < std::ssize(contract.inputs); ++input) {
    for (const auto& [axis, letter] : contract.inputs[input].letters) {
      if (axis == 0) continue;
      auto size = std::ranges::lower_bound(sizes, letter, {}, &onnx::NamedSize::letter);
      if (size == sizes.end() || size->letter != letter) {
        size = sizes.insert(size, {letter, contract.inputs[input].shape[axis]});
      }
      size->places.emplace_back(input, axis);
    }
  }
  return sizes;
}

/// See onnx::Lower.
Program program_at(Model& model, char letter, Index value) {
  Contract contract = model.contract();
  contract.for_any_size = true;
  for (auto* side : {&contract.inputs, &contract.outputs}) {
    for (PortDecl& port : *side) {
      for (const auto& [axis, name] : port.letters) {
        if (axis > 0 && name == letter) port.shape[axis] = value;
      }
    }
  }
  const Graph& declared = model.graph();
  if (!declared.symbolic_batch) fix_batch(contract, declared.tensors[declared.inputs[0].tensor].shape[0]);
  Graph graph = model.resolve_with(std::move(contract));
  if (!graph.ok()) throw Failure(graph.diagnostics);
  return std::move(graph.program);
}

Written export_onnx(const std::string& path, Model& model, const Options& options) {
  const WeightLoader weights = model.load_weights();
  reject_overwrites(std::vector{path, onnx::data_path(path)}, *options.files_read);
  const auto write = [&](const Program& program, onnx::Formulas formulas) {
    return onnx::write_model(onnx::translate(program, std::move(formulas), weights), path,
                             [&] { model.check_weights_unchanged(); });
  };
  const std::vector<onnx::NamedSize> sizes = named_sizes(model.contract());
  if (sizes.empty()) return {write(model.program(), onnx::fixed_formulas(model.program()))};
  onnx::FlexibleProgram flexible =
      onnx::open_sizes(sizes, [&](char letter, Index value) { return program_at(model, letter, value); });
  return {write(flexible.program, std::move(flexible.formulas)), flexible.fixed};
}

/// The script and its sidecar. It needs no weights, unless they settle a width.
Written export_hndl(const std::string& path, Model& model, const Options& options) {
  Written written{{path, std::filesystem::path(path).replace_extension(".json")}};
  if (!options.load.weights.empty()) model.weights_file();  // So that it counts as read.
  reject_overwrites(written.files, *options.files_read);
  hndl::Files texts;
  try {
    texts = hndl::write(*model.script(), model.graph());
  } catch (const Failure& failure) {
    throw ScriptFailure(failure.diagnostics, model.script());
  }
  OutputFile script(written.files[0]);
  OutputFile sidecar(written.files[1]);
  script.write(texts.script);
  sidecar.write(texts.sidecar);
  script.close();
  sidecar.close();
  script.commit();
  sidecar.commit();
  for (const onnx::NamedSize& size : named_sizes(model.contract())) {
    written.fixed[size.letter] = "HNDL has no named sizes";
  }
  return written;
}

Written export_weights(const std::string& path, Model& model, const Options& options) {
  const WeightLoader weights = model.load_weights();
  reject_overwrites({&path, 1}, *options.files_read);
  write_weights(path, model, weights);
  return {{path}};
}

Written export_to(const std::string& path, Model& model, const Options& options) {
  const std::string extension = extension_of(path);
  if (extension == ".hndl") return export_hndl(path, model, options);
  if (extension != ".onnx" && extension != ".safetensors") {
    fail(Code::Usage, "export writes an .onnx, a .hndl or a .safetensors file, so not {}", path);
  }
  try {
    return (extension == ".onnx" ? export_onnx : export_weights)(path, model, options);
  } catch (const Failure&) {
    model.check_weights_unchanged();  // Writing from a mapped file that has been cut short fails as a bad address.
    throw;
  }
}

void report(const Written& written, const Network& network, const Options& options, Console& console) {
  Json document;
  document["files"] = written.files;
  document["parameters"] = network.parameters();
  document["fixed_sizes"] = Json::object();
  document["diagnostics"] = Json::array();
  for (const onnx::NamedSize& size : named_sizes(Internals::model_of(network).contract())) {
    const auto fixed = written.fixed.find(size.letter);
    if (fixed == written.fixed.end()) continue;
    document["fixed_sizes"][std::string{size.letter}] = {{"value", size.value}, {"reason", fixed->second}};
    console.print_error(formatted("note: {} is fixed at {}: {}\n", size.letter, size.value, fixed->second));
  }
  if (options.format == Format::Json) console.print(json_text(document));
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
  report({{path}}, network, options, console);
  return 0;
}

int export_command(const Options& options, Console& console) {
  const auto [network, files] = options.scripts[0].load_with_files(options.load);
  const std::string path = only_destination(files, options, "model.onnx");
  report(export_to(path, Internals::model_of(network), options), network, options, console);
  return 0;
}

}  // namespace netc
