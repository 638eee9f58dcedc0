#include "library/plans.h"

#include <algorithm>

#include "base/system.h"
#include "model/value_names.h"

namespace netc {
namespace {

// The plans that were used longest ago go once all together take this much, but a few stay whatever they take.
constexpr Index kMostBytes = 32 << 20;
constexpr size_t kLeastPlans = 16;

// Roughly what each part takes.
constexpr Index kEntryBytes = 512;
constexpr Index kEngineBytes = 16 << 10;  // Beside Engine::own_bytes.
constexpr Index kInstructionBytes = 512;  // With its share of the graph.

void describe(const Program& program, const std::vector<Port>& ports, std::vector<PortInfo>& infos,
              std::vector<DType>& types) {
  for (const Port& port : ports) {
    const Type& type = program.type(port.value);
    const auto elements = static_cast<size_t>(element_count(type.shape));
    infos.push_back({port.name, std::string(name_of(type.dtype)), type.shape, elements});
    types.push_back(type.dtype);
  }
}

std::vector<Shape> shapes_in(const Plans::Key& key) {
  std::vector<Shape> shapes;
  for (auto rank = key.begin(); rank != key.end(); rank += *rank + 1) shapes.emplace_back(rank + 1, rank + 1 + *rank);
  return shapes;
}

std::vector<Shape> input_shapes(const Contract& contract) {
  std::vector<Shape> shapes;
  shapes.reserve(contract.inputs.size());
  for (const PortDecl& port : contract.inputs) shapes.push_back(port.shape);
  return shapes;
}

}  // namespace

std::shared_ptr<Variant> describe_variant(std::shared_ptr<Model> model,
                                          const std::vector<std::string>& further_outputs) {
  auto variant = std::make_shared<Variant>();
  variant->model = std::move(model);
  if (!further_outputs.empty()) {
    const ValueNames names(variant->model->graph());
    std::vector<Port>& outputs = variant->extended.emplace(variant->model->program()).outputs;
    for (const std::string& node : further_outputs) outputs.push_back(names.at(node));
  }
  const Program& program = variant->program();
  describe(program, program.inputs, variant->inputs, variant->input_types);
  describe(program, program.outputs, variant->outputs, variant->output_types);
  variant->mixes_samples = mixes_samples(program);
  return variant;
}

Plans::Entry::Entry(CallPlan made, std::atomic<Index>& total) : plan(std::move(made)), charge(total, kEntryBytes) {}

CallPlan Plans::for_call(const Key& key) {
  if (std::optional<CallPlan> found = find(key)) return std::move(*found);
  const StandardFloatMode float_mode;
  const std::scoped_lock lock(source_.planning);
  if (std::optional<CallPlan> made_meanwhile = find(key)) return std::move(*made_meanwhile);

  const std::vector<Shape> inputs = shapes_in(key);
  CallPlan plan{.variant = variant_for(inputs)};
  const Index batch = inputs[0][0] / plan.variant->inputs[0].shape[0];
  if (batch > 0) plan.compiled = engine_for(*plan.variant, batch);
  add(key, plan);
  drop_oldest();
  return plan;
}

CallPlan Plans::pinned() {
  const std::scoped_lock lock(source_.planning);
  if (pinned_) return *pinned_;
  const std::shared_ptr<Variant> variant = describe_variant(source_.models.declared(), further_outputs_);
  Engine engine(variant->program(), source_.models.load_weights(*variant->model), source_.batch.value_or(1),
                source_.isa);
  variant->model->check_weights_unchanged();
  return pinned_.emplace(CallPlan{variant, std::make_shared<const ChargedEngine>(std::move(engine), bytes_, 0)});
}

std::optional<CallPlan> Plans::find(const Key& key) {
  const std::scoped_lock lock(lookup_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  by_last_use_.splice(by_last_use_.begin(), by_last_use_, found->second.place);
  return found->second.plan;
}

void Plans::add(const Key& key, const CallPlan& plan) {
  std::list<const Key*> place(1);  // Allocated first, so that a failure leaves the two containers in step.
  const std::scoped_lock lock(lookup_);
  auto& [stored_key, entry] = *entries_.try_emplace(key, plan, bytes_).first;
  place.front() = &stored_key;
  entry.place = place.begin();
  by_last_use_.splice(by_last_use_.begin(), place);
}

void Plans::drop_oldest() {
  const Index bytes_before = bytes_;
  {
    const std::scoped_lock lock(lookup_);
    while (bytes_ > kMostBytes && entries_.size() > kLeastPlans) {
      entries_.erase(entries_.find(*by_last_use_.back()));
      by_last_use_.pop_back();
    }
  }
  // malloc keeps freed memory for the thread that allocated it. In time, each thread that makes plans would hold
  // enough for all of them.
  dropped_bytes_ += bytes_before - bytes_;
  if (dropped_bytes_ < kMostBytes / 4) return;
  release_free_memory();
  dropped_bytes_ = 0;
}

std::shared_ptr<Variant> Plans::variant_for(std::span<const Shape> inputs) {
  ModelShapes shapes = source_.models.settle(inputs);
  const std::vector<Shape> settled = input_shapes(shapes.contract);
  if (const auto found = variants_.find(settled); found != variants_.end()) {
    if (std::shared_ptr<Variant> variant = found->second.lock()) return variant;
  }

  std::shared_ptr<Variant> variant = describe_variant(source_.models.resolve(std::move(shapes)), further_outputs_);
  const Model& model = *variant->model;
  variant->weights = source_.weights_for(variant->model);
  variant->compiler.emplace(variant->program(), source_.isa);
  Index bytes = kInstructionBytes * std::ssize(model.program().instructions);
  if (!source_.are_usual(*variant->weights)) bytes += model.graph().costs.parameters * Index{sizeof(float)};
  variant->charge.emplace(bytes_, bytes);

  // A script that needs the batch's size, as `chunk(2, dim=0)` does, was resolved for this call's batch alone.
  if (model.graph().symbolic_batch || settled[0][0] != kSymbolicBatch) {
    std::erase_if(variants_, [](const auto& each) { return each.second.expired(); });
    variants_[settled] = variant;
  }
  return variant;
}

std::shared_ptr<const ChargedEngine> Plans::engine_for(Variant& variant, Index batch) {
  const Compiler& compiler = variant.compiler.value();
  const Index tile = compiler.tile_for(batch);
  if (const auto found = variant.engines.find(tile); found != variant.engines.end()) {
    if (auto compiled = found->second.lock()) return compiled;
  }
  Engine engine = compiler.compile(tile, variant.weights->load, &variant.weights->packed);
  const Index bytes = kEngineBytes + engine.own_bytes();
  auto compiled = std::make_shared<const ChargedEngine>(std::move(engine), bytes_, bytes);
  std::erase_if(variant.engines, [](const auto& each) { return each.second.expired(); });
  variant.engines[tile] = compiled;
  return compiled;
}

}  // namespace netc
