#pragma once

#include <memory>
#include <vector>

#include "io/arrays/npy_header.h"

namespace netc {

Strides column_major_strides(const Shape& shape);

/// The rows of an array in Fortran order. Each is spread over the whole file, so a band of them is read at a time.
class ColumnMajorRows {
 public:
  /// The array has at least two axes and one element.
  ColumnMajorRows(std::shared_ptr<ByteSource> source, NpyHeader header);

  /// Row-major, with the elements as they are stored. No row may come before one that was read already.
  void read(Index first_row, Index rows, std::byte* target);

 private:
  void load_band(Index first_row);

  std::shared_ptr<ByteSource> source_;
  NpyHeader header_;
  std::vector<Index> columns_;  ///< For each element of a row, which column holds it.
  Bytes band_;                  ///< Column-major.
  Index band_capacity_ = 0;     ///< In rows.
  Index band_first_ = 0;
  Index band_rows_ = 0;
};

}  // namespace netc
