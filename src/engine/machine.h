#pragma once

#include "kernels/kernels.h"

namespace netc::engine {

/// What the engine assumes of a processor. Each set of kernels has one fixed Machine, and nothing is measured at run
/// time, so the same program, shapes and `--isa` always get the same plan. tools/calibrate.py measures the rates.
///
/// A cycle is the time of two vector multiply-adds.
struct Machine {
  const kernels::Kernels* kernels;

  // Sizes, in floats.
  Index first_level_floats;  ///< The first-level data cache.
  Index cached_floats;       ///< What can count on staying in the second level: half of it.
  Index last_level_floats;   ///< Likewise in the last level.
  Index slice_floats;        ///< Of weights, that a long sum takes at once. They are read again for every few rows.

  // Rates.
  double step_cycles;                  ///< To start a step that does almost nothing.
  double tile_cycles;                  ///< To start and finish one tile of the microkernel, beside its stores.
  double transpose_cycles;             ///< For each vector, in the cache.
  double last_level_floats_per_cycle;  ///< Of weights that stream from there.
  double memory_floats_per_cycle;
  double inner_product_pace;  ///< The time of Winograd's inner product, as a share of a direct sum's.
};

Machine machine_for(const kernels::Kernels& kernels);

}  // namespace netc::engine
