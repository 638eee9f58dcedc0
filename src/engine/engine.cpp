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

Engine::Engine(const Program& program, const WeightLoader& weights, Index batch, std::string_view isa,
               const engine::Overrides* overrides)
    : store_(std::make_unique<engine::WeightStore>()) {
  using namespace engine;
  const KernelFloatMode float_mode;
  const Machine machine = machine_for(kernels_named(isa));
  const std::optional<Program> narrowed = narrow_to_slices(program);
  const Program& needed = narrowed ? *narrowed : program;
  batch = std::max<Index>(batch, 1);
  require_memory(least_bytes(needed, mixes_samples(needed) ? batch : 1), "its weights and its largest value");

  const Constants constants(needed, weights);
  const bool forced = overrides != nullptr && overrides->method;
  const std::vector<Group> groups = fuse(needed);
  Schedule schedule = choose(needed, groups, batch, machine, overrides != nullptr ? *overrides : Overrides{});
  const std::vector<PackedGroup> packed = pack(needed, groups, schedule, constants, machine, *store_, forced);
  plan_ = std::make_unique<const Plan>(emit(needed, groups, schedule, packed, constants, machine, *store_));
  require_memory(plan_->arena_bytes, "the values between its layers");
}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Index Engine::tile() const { return plan_->tile; }

}  // namespace netc
