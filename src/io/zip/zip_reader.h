#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/input_file.h"

struct zip;

namespace netc {

/// The container of .npz and PyTorch files. Create it with make_shared: its open members keep it alive.
/// libzip reads it. A compressed member that is wanted whole is inflated by libdeflate, which is twice as fast.
class ZipReader : public std::enable_shared_from_this<ZipReader> {
 public:
  struct Member {
    std::string name;
    Index size = 0;
    Index packed_size = 0;
    int method = 0;  ///< Of compression.
    std::uint32_t checksum = 0;
  };

  explicit ZipReader(std::shared_ptr<InputFile> file);

  [[nodiscard]] const std::shared_ptr<InputFile>& file() const { return file_; }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  /// Fails if the file holds anything after this archive, such as a second one. libzip passes over that in silence.
  void require_nothing_after() const;

  /// It reads nothing yet. `label` is the member's name in messages.
  std::shared_ptr<ByteSource> open(size_t index, std::string_view label);

 private:
  class OpenMember;

  std::shared_ptr<InputFile> file_;
  std::shared_ptr<zip> archive_;
  std::vector<Member> members_;
  // The latest member to be unpacked, since many tensors may be parts of it.
  std::optional<size_t> unpacked_index_;
  Bytes unpacked_;
};

}  // namespace netc
