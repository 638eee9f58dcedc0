#include "model/model.h"

#include <algorithm>
#include <utility>

#include "io/signals.h"
#include "io/weights/binding.h"
#include "pretrained/operator.h"
#include "program/fresh_weights.h"

namespace netc {
namespace {

bool reads_images(const Program& program) {
  return std::ranges::any_of(program.instructions, [](const Instruction& instruction) {
    return is_any_of<prim::Conv, prim::Pool>(instruction.primitive);
  });
}

}  // namespace

Model::Model(ModelParts parts) : parts_(std::move(parts)) {
  const ModelShapes& shapes = parts_.shapes;
  graph_ = resolve_with(shapes.contract);
  // Data leaves the batch symbolic, unless the script needs its size, as `chunk(2, dim=0)` does.
  if (!graph_.ok() && !shapes.batch_is_declared && shapes.rows.value_or(0) > 0) {
    Contract contract = shapes.contract;
    fix_batch(contract, *shapes.rows);
    if (Graph concrete = resolve_with(contract); concrete.ok()) graph_ = std::move(concrete);
  }
  if (graph_.ok()) return;
  if (const auto cause = blame_channels_last()) {
    graph_.diagnostics.front().note(cause->message).help(cause->notes[0].message);
  }
  const auto partial = std::make_shared<const Graph>(std::move(graph_));
  throw ScriptFailure(partial->diagnostics, script(), partial);
}

Graph Model::resolve_with(Contract contract) {
  std::optional<KeyIndex> keys;
  contract.stored_shapes = [&](std::string_view node, int index, std::string_view path) -> std::optional<Shape> {
    if (open_weights_once() == nullptr) return std::nullopt;
    if (!keys) keys.emplace(*weights_);
    const auto found = keys->find(node, index, path);
    return found.empty() ? std::nullopt : std::optional(found[0]->shape);
  };
  return resolve(*script(), contract, full_catalogue());
}

/// Images that are stored channels last fail far from their cause: in a layer's shapes, or as misshapen weights. They
/// get the blame only if everything fits once their channels are put first.
std::optional<Diagnostic> Model::blame_channels_last() {
  Contract contract = parts_.shapes.contract;
  std::string origin;
  for (PortDecl& port : contract.inputs) {
    const std::optional<Shape> turned = channels_first(port.shape);
    if (!turned) continue;
    origin =
        formatted("{} gives images of {} x {} with their channels last", port.origin, port.shape[1], port.shape[2]);
    port.shape = *turned;
  }
  if (origin.empty()) return std::nullopt;
  const Graph graph = resolve_with(contract);
  if (!graph.ok() || !reads_images(graph.program)) return std::nullopt;
  if (weights_ && !mismatch_of(*weights_, graph.program).empty()) return std::nullopt;
  return Diagnostic{Code::Data, origin}.help(std::string(kChannelsFirstAdvice));
}

std::optional<Index> Model::batch() const { return graph_.symbolic_batch ? parts_.shapes.rows : graph_.batch; }

const WeightsFile* Model::open_weights_once() {
  if (!looked_for_weights_) weights_ = parts_.weights.open();
  looked_for_weights_ = true;
  return weights_ ? &*weights_ : nullptr;
}

const WeightsFile* Model::weights_file() {
  return program().weights.empty() && !parts_.weights.are_named ? nullptr : open_weights_once();
}

void Model::bind_weights() {
  if (bound_) return;
  sources_.emplace(graph_, weights_file());
  try {
    bound_ = sources_->loader([this] { return draw_weights(); });
  } catch (const Failure&) {
    if (const auto cause = weights_ ? blame_channels_last() : std::nullopt) throw Failure(*cause);
    throw;
  }
}

WeightLoader Model::load_weights() {
  bind_weights();
  return std::exchange(bound_, nullptr);
}

WeightLoader Model::draw_weights() const {
  if (!parts_.weights.seed && !program().weights.empty()) {
    fail_at({}, Code::Weights, "the network has weights, but none were given", parts_.weights.how_to_give);
  }
  return fresh_weights(program(), parts_.weights.seed.value_or(0));
}

void Model::check_weights_unchanged() const {
  if (weights_) check_unchanged(*weights_);
  if (sources_) sources_->check_unchanged();
  require_no_lost_pages();
}

void fix_batch(Contract& contract, Index rows) {
  for (auto* side : {&contract.inputs, &contract.outputs}) {
    for (PortDecl& port : *side) {
      if (!port.shape.empty() && port.shape[0] == kSymbolicBatch) port.shape[0] = rows;
    }
  }
}

std::optional<Shape> channels_first(const Shape& shape) {
  constexpr Index kMostChannels = 4;
  if (shape.size() != 4 || shape[3] > kMostChannels || shape[1] == shape[3]) return std::nullopt;
  return Shape{shape[0], shape[3], shape[1], shape[2]};
}

}  // namespace netc
