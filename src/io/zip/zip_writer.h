#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/output_file.h"

namespace netc {

/// Writes an archive without compression, whose members may take turns to grow.
///
/// libzip wants whole members, one after another, so they gather in a scratch file until `finish`.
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

  void write_archive(OutputFile& file) const;

  OutputFile& output_;
  std::unique_ptr<OutputFile> gathered_;
  std::vector<Member> members_;
  Index reserved_ = 0;
};

}  // namespace netc
