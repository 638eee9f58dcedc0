#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/output_file.h"

namespace netc {

/// Writes an archive without compression, whose members may take turns to grow.
///
/// libzip wants whole members, one after another. So each gathers in its own part of the file, behind a gap that is
/// larger than its header will be. libzip then writes the archive over the same file, never overtaking what it reads.
class ZipWriter {
 public:
  explicit ZipWriter(OutputFile& file);

  /// Members are numbered in the order of these calls.
  void add_member(std::string name, Index size);
  void append(size_t member, std::string_view bytes);
  void finish();

 private:
  struct Member {
    std::string name;
    Index start;
    Index end;  ///< So far.
  };

  void make_archive();

  OutputFile& output_;
  std::unique_ptr<OutputFile> scratch_;  ///< Stands in for an output that cannot seek, until `finish`.
  OutputFile& file_;                     ///< One of those two.
  std::vector<Member> members_;
  Index reserved_ = 0;
};

}  // namespace netc
