#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/arrays/column_major.h"

namespace netc {

/// One array in .npy format: its header now, its rows later.
class ArrayReader {
 public:
  explicit ArrayReader(std::shared_ptr<ByteSource> source);

  /// For messages: "x.npy", "x.npz[a]" or "standard input".
  [[nodiscard]] const std::string& name() const { return source_->origin.name; }
  [[nodiscard]] DType dtype() const { return header_.dtype; }
  /// As stored: of any rank, 0 included, and any extents.
  [[nodiscard]] const Shape& shape() const { return header_.shape; }

  void skip(Index rows) { next_row_ += rows; }

  /// The next rows, row-major and converted by value. A value that an integer or bool `dtype` lacks is a Failure.
  void read(Index rows, DType dtype, void* target);

  /// The whole array as stored, in place of `read`. It may be a view of a mapped file.
  Tensor read_all();

  /// Call it after the last `read`: it verifies a checksum, that nothing follows the array, and that the file has not
  /// changed meanwhile.
  void finish();

 private:
  /// `count` elements in row-major order from `first`, in native byte order. In Fortran order they are whole rows.
  void read_stored(Index first, Index count, std::byte* target);

  std::shared_ptr<ByteSource> source_;
  NpyHeader header_;
  Index row_elements_ = 1;
  Index next_row_ = 0;
  std::optional<ColumnMajorRows> column_major_;  ///< From the first `read` on.
  std::vector<std::byte> scratch_;
};

}  // namespace netc
