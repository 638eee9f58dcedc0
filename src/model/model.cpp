#include "model/model.h"

#include <algorithm>
#include <filesystem>

#include "io/input_file.h"
#include "io/weights/binding.h"
#include "model/contract.h"
#include "model/sidecar.h"
#include "pretrained/operator.h"
#include "program/fresh_weights.h"

namespace netc {
namespace {

namespace fs = std::filesystem;

/// It stops just past the longest text that netc takes, so that an endless one is refused too.
std::string read_text(const std::string& path) {
  InputFile file(path, Code::Io);
  std::string text;
  char block[1 << 14];
  for (Index got = sizeof block; got == sizeof block && text.size() <= kMaxPlanBytes;) {
    got = file.read_at(std::ssize(text), block, sizeof block);
    text.append(block, got);
  }
  return text;
}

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
    const auto is_it = [&](const PortFlag& input) { return fs::equivalent(input.file, *path, error); };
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
  if (std::ranges::count(request.ports.inputs, "-", &PortFlag::file) + (is_piped ? 1 : 0) > 1) {
    fail(Code::Usage, "`-` was given twice, but standard input can be read only once");
  }
  if (request.text) return read_script(std::string(kTextName), *request.text, full_catalogue());
  return read_script(is_piped ? "<stdin>" : request.script, read_text(request.script), full_catalogue());
}

}  // namespace

Model::Model(ModelRequest request)
    : request_(std::move(request)), script_(std::make_shared<Script>(load_script(request_))) {
  try {
    const auto sidecar = file_beside(request_, ".json");
    const PortFlags layers[] = {sidecar ? parse_sidecar(*sidecar, read_text(*sidecar)) : PortFlags{},
                                parse_contract(*script_), request_.ports};
    ports_ = settle_ports(layers, script_->file);
  } catch (Failure& failure) {
    failure.diagnostics.insert(failure.diagnostics.end(), script_->diagnostics.begin(), script_->diagnostics.end());
    throw ScriptFailure(std::move(failure.diagnostics), script_);
  }
  resolve_graph();
  if (graph_.ok()) return;
  const auto partial = std::make_shared<const Graph>(std::move(graph_));
  throw ScriptFailure(partial->diagnostics, script_, partial);
}

void Model::resolve_graph() {
  std::optional<KeyIndex> keys;
  Contract contract = ports_.contract;
  contract.stored_shapes = [&](std::string_view node, int index, std::string_view path) -> std::optional<Shape> {
    if (open_weights_once() == nullptr) return std::nullopt;
    if (!keys) keys.emplace(*weights_);
    const auto found = keys->find(node, index, path);
    return found.empty() ? std::nullopt : std::optional(found[0]->shape);
  };
  graph_ = resolve(*script_, contract, full_catalogue());

  // Data leaves the batch symbolic, unless the script needs its size, as `chunk(2, dim=0)` does.
  if (graph_.ok() || ports_.batch_is_declared || ports_.rows.value_or(0) == 0) return;
  fix_batch(contract, *ports_.rows);
  if (Graph concrete = resolve(*script_, contract, full_catalogue()); concrete.ok()) graph_ = std::move(concrete);
}

std::optional<Index> Model::batch() const { return graph_.symbolic_batch ? ports_.rows : graph_.batch; }

const WeightsFile* Model::open_weights_once() {
  if (!looked_for_weights_) {
    if (const std::string path = weights_path(request_); !path.empty()) {
      weights_ = open_weights(path);
      apply_rules(*weights_, request_.rules);
    }
    looked_for_weights_ = true;
  }
  return weights_ ? &*weights_ : nullptr;
}

const WeightsFile* Model::weights_file() {
  return program().weights.empty() && request_.weights.empty() ? nullptr : open_weights_once();
}

WeightLoader Model::load_weights() {
  sources_.emplace(graph_, weights_file());
  return sources_->loader([this] { return draw_weights(); });
}

WeightLoader Model::draw_weights() const {
  if (!request_.seed && !program().weights.empty()) {
    const std::string beside = fs::path(request_.script).replace_extension(".safetensors");
    fail_at({}, Code::Weights, "the network has weights, but none were given",
            formatted("name a file with --weights{}, or draw random ones with --seed N",
                      is_on_disk(request_) ? ", keep one beside the script as " + beside : ""));
  }
  return fresh_weights(program(), request_.seed.value_or(0));
}

void Model::check_weights_unchanged() const {
  if (weights_) check_unchanged(*weights_);
  if (sources_) sources_->check_unchanged();
}

}  // namespace netc
