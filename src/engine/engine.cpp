#include "engine/engine.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "base/system.h"
#include "engine/emit.h"
#include "engine/float_mode.h"
#include "engine/narrow.h"
#include "kernels/dispatch.h"

namespace netc {
namespace {

const kernels::Kernels& kernels_named(std::string_view isa) {
  for (const kernels::Kernels* candidate : kernels::available()) {
    if (isa.empty() || isa == candidate->name) return *candidate;
  }
  fail(Code::Usage, "--isa {} cannot run here: this CPU and build have {}", isa, join(available_isas(), ", "));
}

void require_memory(Index bytes, std::string_view what) {
  constexpr Index kSurelyFits = 64 << 20;
  if (bytes <= kSurelyFits) return;
  if (const Index most = usable_memory(); bytes > most) {
    fail(Code::Resource, "this run cannot fit in memory: {} need {} MiB, and there are {} MiB", what,
         ceil_div(bytes, 1 << 20), most >> 20);
  }
}

/// A lower bound, so that the hopeless is refused before any work.
Index least_bytes(const Program& program, Index examples) {
  const std::vector<int> uses = use_counts(program);
  std::vector<bool> counted(program.weights.size());
  Index weights = 0;
  Index largest = 0;
  for (size_t id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0) continue;
    const Instruction& instruction = program.instructions[id];
    const Index count = element_count(instruction.type.shape);
    if (const auto* weight = std::get_if<prim::Weight>(&instruction.primitive)) {
      const int stored = program.stored_weight(weight->index);
      if (!counted[stored]) weights = checked_add(weights, count);
      counted[stored] = true;
    } else if (instruction.type.batched || !is_view(instruction.primitive)) {
      // A computed constant is folded in float64.
      largest = std::max(largest, checked_multiply(count, instruction.type.batched ? examples : 2));
    }
  }
  return checked_multiply(checked_add(weights, largest), sizeof(float));
}

}  // namespace

std::vector<std::string_view> available_isas() {
  std::vector<std::string_view> names;
  for (const kernels::Kernels* candidate : kernels::available()) names.emplace_back(candidate->name);
  return names;
}

void require_isa(std::string_view isa) { kernels_named(isa); }

struct Compiler::State {
  State(const Program& whole, std::string_view isa, const engine::Overrides* forced)
      : machine(engine::machine_for(kernels_named(isa))),
        overrides(forced != nullptr ? *forced : engine::Overrides{}),
        narrowed(engine::narrow_to_slices(whole)),
        program(narrowed ? *narrowed : whole),
        groups(engine::fuse(program)) {}

  engine::Machine machine;
  engine::Overrides overrides;
  std::optional<Program> narrowed;
  const Program& program;
  std::vector<engine::Group> groups;
};

Compiler::Compiler(const Program& program, std::string_view isa, const engine::Overrides* overrides) {
  const engine::KernelFloatMode float_mode;
  state_ = std::make_unique<const State>(program, isa, overrides);
}
Compiler::~Compiler() = default;

Index Compiler::tile_for(Index batch) const {
  const engine::KernelFloatMode float_mode;
  const auto& [machine, overrides, narrowed, program, groups] = *state_;
  batch = std::max<Index>(batch, 1);
  require_memory(least_bytes(program, mixes_samples(program) ? batch : 1), "its weights and its largest value");
  return choose_tile(program, groups, batch, machine, overrides);
}

Engine Compiler::compile(Index tile, const WeightLoader& weights, engine::SharedWeights* shared) const {
  const engine::KernelFloatMode float_mode;
  const auto& [machine, overrides, narrowed, program, groups] = *state_;
  const engine::Constants constants(program, weights);
  engine::WeightStore store(shared);
  engine::Schedule schedule = choose(program, groups, tile, machine, overrides);
  const auto packed = engine::pack(program, groups, schedule, constants, machine, store, overrides.method.has_value());
  engine::Plan plan = emit(program, groups, schedule, packed, constants, machine, store);
  require_memory(plan.arena_bytes, "the values between its layers");
  store.forget_keys();
  return {std::move(store), std::move(plan)};
}

engine::WeightStore Compiler::pack(Index tile, const WeightLoader& weights, engine::SharedWeights& shared) const {
  const engine::KernelFloatMode float_mode;
  const auto& [machine, overrides, narrowed, program, groups] = *state_;
  engine::WeightStore store(&shared);
  engine::Schedule schedule = choose(program, groups, tile, machine, overrides);
  engine::pack(program, groups, schedule, engine::Constants(program, weights), machine, store);
  return store;
}

Engine::Engine(const Program& program, const WeightLoader& weights, Index batch, std::string_view isa,
               const engine::Overrides* overrides) {
  const Compiler compiler(program, isa, overrides);
  *this = compiler.compile(compiler.tile_for(batch), weights);
}
Engine::Engine(engine::WeightStore store, engine::Plan plan)
    : store_(std::make_unique<const engine::WeightStore>(std::move(store))),
      plan_(std::make_unique<const engine::Plan>(std::move(plan))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Index Engine::tile() const { return plan_->tile; }

Index Engine::own_bytes() const {
  constexpr Index kStepBytes = 1536;  // With its closure, its lists of rows and columns, and its buffers.
  return store_->own_bytes() + plan_->constants.bytes() + kStepBytes * std::ssize(plan_->steps);
}

}  // namespace netc
