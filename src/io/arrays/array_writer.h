#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "io/output_file.h"
#include "io/zip/zip_writer.h"

namespace netc {

/// Writes a .npy, or an .npz of several arrays, a few rows at a time. The file appears whole or not at all.
class ArrayWriter {
 public:
  struct Member {
    std::string name;
    DType dtype;  ///< bfloat16, which NumPy lacks, is written as float32.
    Shape shape;
  };

  /// Unless `archive`, there is one member.
  ArrayWriter(const std::string& path, const std::vector<Member>& members, bool archive);

  /// The next rows of a member: row-major, in its dtype. Members may take turns.
  void append(size_t member, const Tensor& rows);

  /// Writes all that is left, without yet replacing the old file.
  void close();
  void commit() { file_.commit(); }

 private:
  void write(size_t member, std::string_view bytes);

  OutputFile file_;
  std::optional<ZipWriter> archive_;
  std::vector<DType> dtypes_;  ///< Of each member, as written.
};

}  // namespace netc
