#include "engine/engine.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "engine/compiler.h"
#include "engine/denormals.h"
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

}  // namespace

std::vector<std::string_view> available_isas() {
  std::vector<std::string_view> names;
  for (const kernels::Kernels* candidate : kernels::available()) names.emplace_back(candidate->name);
  return names;
}

void require_isa(std::string_view isa) { kernels_named(isa); }

Engine::Engine(const Program& program, const WeightLoader& weights, Index batch, std::string_view isa) {
  const engine::FlushDenormals flush;
  const std::optional<Program> narrowed = engine::narrow_to_slices(program);
  plan_ = std::make_unique<const engine::Plan>(
      engine::Compiler::compile(narrowed ? *narrowed : program, weights, batch, kernels_named(isa)));
}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Index Engine::tile() const { return plan_->tile; }

}  // namespace netc
