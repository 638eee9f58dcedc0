#include "model/load.h"

#include <algorithm>
#include <filesystem>

#include "hndl/writer.h"
#include "io/input_file.h"
#include "io/weights/companions.h"
#include "model/sidecar.h"
#include "pretrained/operator.h"

namespace netc {
namespace {

namespace fs = std::filesystem;

bool is_on_disk(const ModelRequest& request) { return !request.text && request.script != "-"; }

/// The file with the script's stem and this extension, if there is one. A broken link counts, so that it is reported.
std::optional<std::string> file_beside(const ModelRequest& request, std::string_view extension) {
  const fs::path path = fs::path(request.script).replace_extension().concat(extension);
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (!is_on_disk(request) || !fs::exists(status) || fs::is_directory(status) || path == request.script) return {};
  return path;
}

std::string weights_path(const ModelRequest& request) {
  if (!request.weights.empty()) return request.weights;
  std::vector<std::string> found;
  for (const std::string_view extension : kWeightsExtensions) {
    const auto path = file_beside(request, extension);
    std::error_code error;
    const auto is_it = [&](const PortDecl& input) { return fs::equivalent(input.file, *path, error); };
    if (path && std::ranges::none_of(request.ports.inputs, is_it)) found.push_back(*path);
  }
  if (found.size() > 1) {
    fail(Code::Weights, "several files could be the weights of {}: {}; choose one with --weights", request.script,
         join(found, ", "));
  }
  return found.empty() ? "" : found[0];
}

Script load_script(const ModelRequest& request) {
  const bool is_piped = !request.text && request.script == "-";
  if (std::ranges::count(request.ports.inputs, "-", &PortDecl::file) + (is_piped ? 1 : 0) > 1) {
    fail(Code::Usage, "`-` was given twice, but standard input can be read only once");
  }
  if (request.text) return read_script(std::string(kTextName), *request.text, full_catalogue());
  return read_script(is_piped ? "<stdin>" : request.script, read_bytes(request.script, kMaxPlanBytes),
                     full_catalogue());
}

/// Exporting m.net as m.hndl leaves an m.json, whose fixed shapes must not bind m.net from then on.
std::optional<std::string> sidecar_path(const ModelRequest& request) {
  const auto exported = file_beside(request, ".hndl");
  return exported && hndl::is_export(*exported) ? std::nullopt : file_beside(request, ".json");
}

SettledPorts settle_all_ports(const ModelRequest& request, const std::shared_ptr<const Script>& script,
                              OpenSizes open_sizes) {
  try {
    const auto sidecar = sidecar_path(request);
    const PortOptions layers[] = {
        sidecar ? parse_sidecar(*sidecar, read_bytes(*sidecar, kMaxPlanBytes)) : PortOptions{}, parse_contract(*script),
        request.ports};
    return settle_ports(layers, script->file, open_sizes);
  } catch (Failure& failure) {
    failure.diagnostics.insert(failure.diagnostics.end(), script->diagnostics.begin(), script->diagnostics.end());
    throw ScriptFailure(std::move(failure.diagnostics), script);
  }
}

ModelWeights weights_of(const ModelRequest& request) {
  const auto open = [request]() -> std::optional<WeightsFile> {
    const std::string path = request.tensors ? "" : weights_path(request);
    if (!request.tensors && path.empty()) return std::nullopt;
    WeightsFile weights = request.tensors ? *request.tensors : open_weights(path);
    if (request.tensors) join_companions(weights);
    apply_rules(weights, request.rules);
    // A rule may have given tensors the keys that show them to belong together.
    if (!request.rules.empty()) join_companions(weights);
    return weights;
  };
  const std::string beside = fs::path(request.script).replace_extension(".safetensors");
  return {.open = open,
          .are_named = !request.weights.empty() || request.tensors,
          .seed = request.seed,
          .how_to_give = formatted("name a file with --weights{}, or draw random ones with --seed N",
                                   is_on_disk(request) ? ", keep one beside the script as " + beside : "")};
}

}  // namespace

OpenedRequest open_request(const ModelRequest& request, OpenSizes open_sizes) {
  const auto script = std::make_shared<const Script>(load_script(request));
  SettledPorts ports = settle_all_ports(request, script, open_sizes);
  return {{script, std::move(ports.shapes), weights_of(request)}, std::move(ports.declared), std::move(ports.files)};
}

}  // namespace netc
