#pragma once

// Arrays that NumPy wrote. A file is opened once and read from front to back, so a pipe serves as well as a disk.
// Failures are E_IO for a file that cannot be opened or read, and E_DATA for one that is damaged.

#include <memory>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace netc {

class ByteStream;
class MappedFile;
class ZipReader;

/// One array: its header now, its rows later.
class ArrayReader {
 public:
  explicit ArrayReader(std::unique_ptr<ByteStream> stream);
  ~ArrayReader();

  /// For messages: "x.npy", "x.npz[a]" or "standard input".
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] DType dtype() const { return dtype_; }
  /// As stored: of any rank, 0 included, and any extents.
  [[nodiscard]] const Shape& shape() const { return shape_; }

  void skip(Index rows);

  /// The next rows, row-major and converted by value. A value that an integer or bool `dtype` lacks is a Failure.
  void read(Index rows, DType dtype, void* target);

  /// The whole array as stored, in place of `read`. It may be a view of a mapped file.
  Tensor read_all();

  /// Call it after the last `read`: it verifies a checksum, and that the file has not changed meanwhile.
  void finish();

 private:
  void read_stored(Index count, std::byte* target);

  std::unique_ptr<ByteStream> stream_;
  DType dtype_ = DType::Float32;
  Shape shape_;
  bool swapped_ = false;
  bool column_major_ = false;
  Index next_row_ = 0;
  Tensor whole_;  ///< A column-major array, whose rows are spread over the whole file.
  std::vector<std::byte> scratch_;
};

/// A .npy or an .npz, told apart by content. "-" is standard input.
class ArrayFile {
 public:
  explicit ArrayFile(const std::string& path);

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
};

}  // namespace netc
