#pragma once

// The last phase. It gives each value a buffer and a layout, and turns each group into steps that call the kernels.

#include "engine/pack.h"
#include "engine/plan.h"

namespace netc::engine {

/// The store must outlive the plan.
Plan emit(const Program& program, const std::vector<Group>& groups, const Schedule& schedule,
          const std::vector<PackedGroup>& packed, const Constants& constants, const Machine& machine,
          WeightStore& store);

}  // namespace netc::engine
