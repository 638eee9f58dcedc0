#pragma once

// How matrices are laid out for the microkernel, and cut up for it.

#include <algorithm>
#include <vector>

#include "engine/sweep.h"
#include "kernels/kernels.h"

namespace netc::engine {

/// The rows of a plain matrix, as one side of a product.
std::vector<kernels::Line> rows_of(Index count, Index in_stride, Index out_stride);
/// Its columns, a vector at a time.
std::vector<kernels::Line> columns_of(Index length, Index lanes);

/// A matrix of [depth, outputs], cut into panels of a few vectors. Each panel is one run of memory, which the
/// microkernel reads from start to end. The outputs may be a product's columns, or its rows.
struct Panels {
  Index depth;
  Index outputs;
  Index vectors;  ///< Across one panel.
  Index width;    ///< The same in floats.

  Panels(const kernels::Kernels& kernels, Index matrix_depth, Index matrix_outputs, Index most_vectors);
  Panels(const kernels::Kernels& kernels, Index matrix_depth, Index matrix_outputs)
      : Panels(kernels, matrix_depth, matrix_outputs, kernels.panel_vectors) {}

  [[nodiscard]] Index count() const { return ceil_div(outputs, width); }
  [[nodiscard]] Index floats() const { return count() * depth * width; }
  [[nodiscard]] std::vector<kernels::Line> as_columns() const;
  [[nodiscard]] std::vector<kernels::Line> as_rows(Index out_stride) const;
};

/// The columns for a product to do at once, where the layout leaves a choice: the number that needs the fewest loads.
Index width_for_rows(const kernels::Kernels& kernels, Index rows, Index columns);

/// Prefetch::step, so that the next panel of weights arrives evenly while `rows` use this one.
Index prefetch_step(const kernels::Kernels& kernels, Index panel_vectors, Index rows);

/// Room for `floats` in an odd number of cache lines, so that a run of such rooms spreads over the cache's sets.
inline Index odd_lines(Index floats) { return (ceil_div(floats, kernels::kMostLanes) | 1) * kernels::kMostLanes; }

}  // namespace netc::engine
