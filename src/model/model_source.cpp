#include "model/model_source.h"

#include <algorithm>
#include <tuple>

namespace netc {
namespace {

bool has_open_input(const Contract& contract) {
  return std::ranges::any_of(contract.inputs, [](const PortDecl& port) {
    return port.shape.empty() || std::ranges::count(port.shape, kUnknown) > 0;
  });
}

/// Nothing, if no input has a named size.
std::optional<DeclaredPorts> with_named_sizes(DeclaredPorts ports, Index size) {
  bool has_any = false;
  for (const PortDecl& port : ports.contract.inputs) {
    for (const auto& [axis, letter] : port.letters) {
      if (axis == 0) continue;
      ports.sizes[letter] = size;
      has_any = true;
    }
  }
  return has_any ? std::optional(std::move(ports)) : std::nullopt;
}

}  // namespace

ModelSource::ModelSource(ModelParts parts, std::optional<DeclaredPorts> ports)
    : parts_(std::move(parts)), ports_(std::move(ports)) {
  if (!ports_) {
    declared_ = std::make_shared<Model>(parts_);
    return;
  }
  open_given_ = std::exchange(parts_.weights.open, [this] {
    const KeptWeights* const given = given_weights();
    return given != nullptr ? std::optional(given->file()) : std::nullopt;
  });
  try {
    declared_ = resolve(parts_.shapes);
  } catch (const ScriptFailure& failure) {
    const auto is_ambiguity = [](const Diagnostic& diagnostic) { return diagnostic.code == Code::Ambiguous; };
    if (!has_open_input(parts_.shapes.contract) || !std::ranges::all_of(failure.diagnostics, is_ambiguity)) throw;
    open_ = failure;
  }
}

const std::shared_ptr<Model>& ModelSource::declared() const {
  if (open_) throw ScriptFailure(*open_);
  return declared_;
}

ModelShapes ModelSource::settle(std::span<const Shape> inputs) const {
  std::vector<std::optional<InputShape>> given;
  for (size_t port = 0; port < inputs.size(); ++port) {
    const std::string name = formatted("the array for `{}`", graph().inputs[port].name);
    given.emplace_back(InputShape{.name = name, .shape = inputs[port], .is_file = false});
  }
  try {
    return settle_shapes(ports_.value(), given, OpenSizes::Refuse);
  } catch (const Failure& failure) {
    throw ScriptFailure(failure.diagnostics, parts_.script);
  }
}

std::shared_ptr<Model> ModelSource::resolve(ModelShapes shapes) {
  const pretrained::CheckpointCache::Scope scope(checkpoints_);
  return std::make_shared<Model>(ModelParts{parts_.script, std::move(shapes), parts_.weights});
}

std::vector<std::shared_ptr<Model>> ModelSource::trial_models() {
  constexpr size_t kMostModels = 4;
  constexpr Index kLargestSize = 1 << 16;
  std::vector<std::shared_ptr<Model>> models;
  for (Index size = 4; size <= kLargestSize && models.size() < kMostModels; size *= 4) {
    const std::optional<DeclaredPorts> sized = ports_ ? with_named_sizes(*ports_, size) : std::nullopt;
    if (!sized) break;
    try {
      const std::vector<std::optional<InputShape>> no_data(sized->contract.inputs.size());
      models.push_back(resolve(settle_shapes(*sized, no_data, OpenSizes::Refuse)));
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the script does not take this size.
    }
  }
  const auto agrees = [&](const auto& model) { return have_same_weights(model->program(), models[0]->program()); };
  if (models.size() < 2 || !std::ranges::all_of(models, agrees)) models.clear();
  return models;
}

const KeptWeights* ModelSource::given_weights() {
  if (open_given_) {
    if (std::optional<WeightsFile> file = open_given_()) given_.emplace(std::move(*file));
    open_given_ = nullptr;
  }
  return given_ ? &*given_ : nullptr;
}

bool ModelSource::has_weights() {
  const auto is_pretrained = [](const Node& node) { return node.op->name == "pretrained"; };
  if (parts_.weights.seed || std::ranges::any_of(graph().nodes, is_pretrained)) return true;
  return open_ ? given_weights() != nullptr : declared_->weights_file() != nullptr;
}

WeightLoader ModelSource::load_weights(Model& model) {
  std::optional<pretrained::CheckpointCache::Scope> scope;
  if (ports_) scope.emplace(checkpoints_);
  return model.load_weights();
}

void ModelSource::read_weights() {
  if (open_) given_weights();
  if (given_) given_->read();
  // Binding has opened the checkpoints that a given file does not stand in for.
  checkpoints_.read_weights(/*unopened_too=*/open_ && !given_);
}

bool have_same_weights(const Program& a, const Program& b) {
  const auto facts = [](const WeightDecl& weight) {
    return std::tie(weight.node, weight.path, weight.shape, weight.dtype, weight.alias_of);
  };
  return std::ranges::equal(a.weights, b.weights, {}, facts, facts);
}

}  // namespace netc
