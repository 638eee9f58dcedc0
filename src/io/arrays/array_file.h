#pragma once

// Arrays that NumPy wrote. A file is opened once and read from front to back, so a pipe serves as well as a disk.
// Failures are E_IO for a file that cannot be opened or read, and E_DATA for one that is damaged.

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/arrays/npy_header.h"

namespace netc {

class ZipReader;

/// One array: its header now, its rows later.
class ArrayReader {
 public:
  explicit ArrayReader(std::unique_ptr<ByteStream> stream);

  /// For messages: "x.npy", "x.npz[a]" or "standard input".
  [[nodiscard]] const std::string& name() const { return stream_->origin.name; }
  [[nodiscard]] DType dtype() const { return header_.dtype; }
  /// As stored: of any rank, 0 included, and any extents.
  [[nodiscard]] const Shape& shape() const { return header_.shape; }

  void skip(Index rows);

  /// The next rows, row-major and converted by value. A value that an integer or bool `dtype` lacks is a Failure.
  void read(Index rows, DType dtype, void* target);

  /// The whole array as stored, in place of `read`. It may be a view of a mapped file.
  Tensor read_all();

  /// Call it after the last `read`: it verifies a checksum, and that the file has not changed meanwhile.
  void finish() { stream_->finish(); }

 private:
  void read_row_major(Index count, std::byte* target);
  void read_column_major(Index rows, std::byte* target);
  void convert_by_value(const std::byte* source, Index count, DType dtype, std::byte* target) const;
  void load_band(Index first_row);

  std::unique_ptr<ByteStream> stream_;
  NpyHeader header_;
  Index row_elements_ = 1;
  Index next_row_ = 0;
  // The rows of a column-major array are spread over the whole file, so a band of them is read at a time.
  Bytes band_;
  Index band_first_ = 0;
  Index band_rows_ = 0;
  std::vector<Index> columns_;  ///< For each element of a row, which column holds it.
  std::vector<std::byte> scratch_;
};

/// A .npy or an .npz, told apart by content. "-" is standard input.
class ArrayFile {
 public:
  explicit ArrayFile(const std::string& path);
  explicit ArrayFile(std::shared_ptr<ZipReader> archive);

  [[nodiscard]] bool is_archive() const { return archive_ != nullptr; }

  /// An archive's arrays, in its order and without ".npy". Otherwise empty.
  [[nodiscard]] const std::vector<std::string>& members() const { return members_; }

  /// A new reader of that member of an archive. A .npy has one reader, which this gives whatever the name.
  /// The reader may outlive the ArrayFile.
  [[nodiscard]] std::shared_ptr<ArrayReader> open(const std::string& member = {}) const;

 private:
  std::shared_ptr<ArrayReader> single_;
  std::shared_ptr<ZipReader> archive_;
  std::vector<std::string> members_;
  std::unordered_map<std::string, size_t> indices_;  ///< Into the archive.
};

}  // namespace netc
