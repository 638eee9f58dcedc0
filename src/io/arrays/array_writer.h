#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/output_file.h"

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
  ArrayWriter(const std::string& path, std::vector<Member> members, bool archive);

  /// The next rows of a member: row-major, in its dtype. Members may take turns.
  void append(size_t member, const Tensor& rows);

  /// Writes all that is left, without yet replacing the old file.
  void close();
  void commit() { file_.commit(); }

 private:
  /// A member's .npy file within `spool_`.
  struct Extent {
    Index start;
    Index end;  ///< So far.
  };

  void write_archive(OutputFile& seekable);

  OutputFile file_;
  std::vector<Member> members_;
  /// A zip file holds its members one after another, so they gather here first.
  std::unique_ptr<OutputFile> spool_;
  std::vector<Extent> extents_;
};

}  // namespace netc
