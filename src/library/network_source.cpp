#include "library/network_source.h"

#include "engine/engine.h"

namespace netc {
namespace {

std::optional<Index> declared_batch(const ModelSource& models, Index pinned) {
  const std::optional<Index> of_shapes = models.is_open() ? std::nullopt : models.declared()->batch();
  return of_shapes || pinned == 0 ? of_shapes : pinned;
}

}  // namespace

NetworkSource::NetworkSource(ModelParts parts, std::optional<DeclaredPorts> ports, const LoadOptions& options)
    : is_pinned(!ports),
      isa(options.isa.empty() ? available_isas().front() : options.isa),
      models(std::move(parts), std::move(ports)),
      batch(declared_batch(models, options.batch)) {}

void NetworkSource::read_weights() {
  if (has_read_) return;
  if (!models.is_open()) weights_for(models.declared());
  models.read_weights();
  has_read_ = true;
}

// Which format a layer's weights need depends on how many rows it multiplies. A plan for a new length otherwise takes a
// few milliseconds, but the first to need another format would have to pack the whole network again.
void NetworkSource::pack_ahead() {
  // The caller may never need some of the formats, which is too much to risk for a larger network.
  constexpr Index kMostParameters = 64 << 20;
  if (!packed_ahead_.empty()) return;
  for (const std::shared_ptr<Model>& model : models.trial_models()) {
    const std::shared_ptr<BoundWeights> weights = weights_for(model);
    models.read_weights();
    if (model->graph().costs.parameters > kMostParameters) return;
    const Compiler compiler(model->program(), isa);
    Index tile = 1;
    try {
      tile = compiler.tile_for(1);
    } catch (const Failure&) {
      return;  // Nobody can run this size here, nor the larger ones.
    }
    packed_ahead_.push_back(compiler.pack(tile, weights->load, weights->packed));
  }
}

std::shared_ptr<BoundWeights> NetworkSource::weights_for(const std::shared_ptr<Model>& model) {
  std::erase_if(bound_, [](const auto& weights) { return weights.expired(); });
  for (const auto& each : bound_) {
    std::shared_ptr<BoundWeights> weights = each.lock();
    if (weights && have_same_weights(weights->model->program(), model->program())) return weights;
  }
  auto weights = std::make_shared<BoundWeights>(BoundWeights{.model = model, .load = models.load_weights(*model)});
  bound_.push_back(weights);
  if (!first_bound_) first_bound_ = weights;
  return weights;
}

Index NetworkSource::parameters() {
  const std::vector<std::shared_ptr<Model>> trials = models.is_open() ? models.trial_models() : decltype(trials){};
  return (trials.empty() ? models.declared() : trials[0])->graph().costs.parameters;
}

}  // namespace netc
