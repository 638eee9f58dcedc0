#pragma once

// The rows and columns of a product whose factors are plain matrices.

#include <algorithm>
#include <vector>

#include "kernels/kernels.h"

namespace netc::engine {

inline std::vector<kernels::Line> rows_of(Index count, Index in_stride, Index out_stride) {
  std::vector<kernels::Line> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = {i * in_stride, i * out_stride};
  return rows;
}

inline std::vector<kernels::Line> columns_of(Index length, Index lanes) {
  std::vector<kernels::Line> columns;
  for (Index at = 0; at < length; at += lanes) columns.push_back({at, at, std::min(lanes, length - at)});
  return columns;
}

}  // namespace netc::engine
