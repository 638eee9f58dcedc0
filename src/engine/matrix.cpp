#include "engine/matrix.h"

namespace netc::engine {

std::vector<kernels::Line> rows_of(Index count, Index in_stride, Index out_stride) {
  std::vector<kernels::Line> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = {i * in_stride, i * out_stride};
  return rows;
}

std::vector<kernels::Line> columns_of(Index length, Index lanes) {
  std::vector<kernels::Line> columns;
  for (Index at = 0; at < length; at += lanes) columns.push_back({at, at, std::min(lanes, length - at)});
  return columns;
}

Panels::Panels(const kernels::Kernels& kernels, Index matrix_depth, Index matrix_outputs, Index most_vectors)
    : depth(matrix_depth),
      outputs(matrix_outputs),
      vectors(even_share(ceil_div(outputs, kernels.lanes), most_vectors)),
      width(vectors * kernels.lanes) {}

std::vector<kernels::Line> Panels::as_columns() const {
  const Index lanes = width / vectors;
  std::vector<kernels::Line> lines;
  for (Index first = 0; first < outputs; first += lanes) {
    lines.push_back({first / width * depth * width + first % width, first, std::min(lanes, outputs - first)});
  }
  return lines;
}

std::vector<kernels::Line> Panels::as_rows(Index out_stride) const {
  std::vector<kernels::Line> lines(outputs);
  for (Index i = 0; i < outputs; ++i) lines[i] = {i / width * depth * width + i % width, i * out_stride};
  return lines;
}

Index width_for_rows(const kernels::Kernels& kernels, Index rows, Index columns) {
  // For each term, a tile loads its rows and its columns.
  const auto loads = [&](Index width) {
    return ceil_div(columns, width) * rows + ceil_div(rows, kernels.tile_rows[width]) * columns;
  };
  Index best = even_share(columns, kernels.panel_vectors);
  for (Index width = 2; width <= std::min(columns, kernels.most_columns); ++width) {
    if (loads(width) < loads(best)) best = even_share(columns, width);
  }
  return best;
}

Index prefetch_step(const kernels::Kernels& kernels, Index panel_vectors, Index rows) {
  const Index tiles = ceil_div(rows, kernels.tile_rows[panel_vectors]);
  return std::min(ceil_div(panel_vectors * kernels.lanes, tiles), kernels.most_prefetch_step);
}

}  // namespace netc::engine
