#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/byte_stream.h"

struct zip;
struct zip_source;

namespace netc {

/// The container of .npz and PyTorch files. Create it with make_shared: its streams keep it alive.
class ZipReader : public std::enable_shared_from_this<ZipReader> {
 public:
  struct Member {
    std::string name;
    Index size = 0;
    bool compressed = false;
    bool has_checksum = true;
    bool verified = false;
    std::optional<Index> position;  ///< Of its bytes in the file, once known.
  };

  explicit ZipReader(std::shared_ptr<InputFile> file);

  [[nodiscard]] const std::shared_ptr<InputFile>& file() const { return file_; }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  /// `label` is the member's name in messages.
  std::unique_ptr<ByteStream> open(size_t index, std::string_view label);

  /// Part of a member, after verifying the whole. If it is not compressed, this is a view of the file.
  Bytes view(size_t index, Index offset, Index count);

 private:
  class Stream;

  void verify(size_t index);

  std::shared_ptr<InputFile> file_;
  zip_source* source_ = nullptr;  ///< The archive owns it.
  std::shared_ptr<zip> archive_;
  std::vector<Member> members_;
  // The latest member to be unpacked is kept, since many tensors may be parts of it.
  std::optional<size_t> unpacked_index_;
  Bytes unpacked_;
};

}  // namespace netc
