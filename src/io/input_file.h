#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "base/index.h"
#include "io/origin.h"

namespace netc {

using Bytes = std::shared_ptr<std::byte>;

/// Uninitialised.
Bytes allocate_bytes(Index count);
inline Bytes advanced(const Bytes& bytes, Index offset) { return {bytes, bytes.get() + offset}; }

/// An open file, pipe or device. "-" is standard input.
class InputFile {
 public:
  InputFile(const std::string& path, Code code);

  [[nodiscard]] const Origin& origin() const { return origin_; }

  /// The first bytes: enough to tell the format.
  [[nodiscard]] const std::string& head() const { return head_; }
  [[nodiscard]] bool is_zip() const { return head_.starts_with("PK\3\4") || head_.starts_with("PK\5\6"); }
  /// Fails, saying what the head shows the file to be instead.
  [[noreturn]] void fail_as_not(std::string_view wanted) const;

  /// A pipe has none, and can be read only forwards.
  [[nodiscard]] std::optional<Index> size() const { return size_; }
  /// Moves what a pipe has left to a nameless temporary file, and returns the size.
  Index make_seekable();

  /// Fewer than `count` only at the end of the file.
  Index read_at(Index offset, void* target, Index count);
  std::string text_at(Index offset, Index count);

  /// Read-only. A large range is mapped, and unmapped when the last copy of the pointer goes.
  Bytes view(Index offset, Index count);

  /// Fails if the file has been cut or rewritten since it was opened.
  void check_unchanged() const;

  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

 private:
  Index read_fully(void* target, Index count, std::optional<Index> offset);
  void read_exactly(Index offset, void* target, Index count);
  void record_status();

  Origin origin_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};  ///< Owns the descriptor; never buffers.
  std::string head_;
  std::optional<Index> size_;
  Index modified_ = 0;
  Index consumed_ = 0;  ///< Of a pipe.
};

}  // namespace netc
