#pragma once

#include "engine/pack.h"
#include "engine/values.h"

namespace netc::engine {

/// Emits a group's layer and the epilogues that it absorbs, and returns their result.
View emit_layer(Planner& planner, Values& values, const Group& group, const Schedule& schedule,
                const LayerChoice& choice, const PackedLayer& packed);

}  // namespace netc::engine
