#include "engine/machine.h"

namespace netc::engine {

Machine machine_for(const kernels::Kernels& kernels) {
  if (kernels.lanes == 16) {  // As measured on AMD's Zen 5.
    return {.kernels = &kernels,
            .first_level_floats = 12 << 10,
            .cached_floats = 128 << 10,
            .last_level_floats = 4 << 20,
            .slice_floats = 38 << 10,
            .step_cycles = 120,
            .tile_cycles = 24,
            .transpose_cycles = 3,
            .last_level_floats_per_cycle = 5,
            .memory_floats_per_cycle = 2.5,
            .inner_product_pace = 0.77};
  }
  // As measured on AMD's Zen 3, with AVX2.
  return {.kernels = &kernels,
          .first_level_floats = 8 << 10,
          .cached_floats = 64 << 10,
          .last_level_floats = 4 << 20,
          .slice_floats = 17 << 10,
          .step_cycles = 180,
          .tile_cycles = 12,
          .transpose_cycles = 2.4,
          .last_level_floats_per_cycle = 4,
          .memory_floats_per_cycle = 1.9,
          .inner_product_pace = 0.88};
}

}  // namespace netc::engine
