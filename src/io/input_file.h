#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/byte_source.h"

namespace netc {

/// An open file, pipe or device. "-" is standard input.
class InputFile final : public ByteSource {
 public:
  InputFile(const std::string& path, Code code);
  /// A nameless temporary file with what `stream` holds from `offset` on.
  InputFile(ByteSource& stream, Index offset);

  /// The first bytes: enough to tell the format. Even a pipe can give these twice.
  [[nodiscard]] const std::string& head() const { return head_; }
  [[nodiscard]] bool is_zip() const { return head_.starts_with("PK\3\4") || head_.starts_with("PK\5\6"); }
  /// Fails, saying what the head shows the file to be instead.
  [[noreturn]] void fail_as_not(std::string_view wanted) const;

  [[nodiscard]] std::optional<Index> size() const override { return size_; }
  [[nodiscard]] bool is_seekable() const override { return size_.has_value(); }
  /// Copies a pipe, of which only the head may have been read, to a nameless temporary file. Returns the size.
  Index make_seekable();

  Index read_at(Index offset, void* target, Index count) override;
  /// A large range is mapped if `may_map_files()`, and unmapped when the last copy of the pointer goes.
  Bytes view(Index offset, Index count) override;
  /// Fails if the file has been cut or rewritten since it was opened.
  void verify() override;

  /// Gives up the descriptor. Only `verify` works from then on, and it goes by the path, which it returns.
  const std::string& close();

  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

 private:
  using Handle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  static Handle temporary_copy(ByteSource& stream, Index offset);
  void record_status();
  /// A pipe ignores `offset`.
  Index read_fully(Index offset, char* target, Index count);

  Handle file_;  ///< Owns the descriptor. Reads go past its buffer.
  std::string head_;
  std::optional<Index> size_;
  std::uint64_t modified_ = 0;
  Index consumed_ = 0;  ///< Of a pipe.
  std::string closed_path_;
};

/// While it lives, it notes every file that its thread opens as an InputFile. Readers open files of their own, such as
/// shards and sidecars, so this is the one way to know them all.
class ReadLog {
 public:
  ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  /// The name under which the file was opened, if it was.
  [[nodiscard]] std::optional<std::string> name_of(FileId file) const;

 private:
  friend class InputFile;

  ReadLog* outer_;
  std::map<FileId, std::string> names_;
};

/// A file's bytes. It stops soon after `most`, so that the caller can refuse an endless one.
std::string read_bytes(const std::string& path, size_t most);

/// The lines of a UTF-8 text file, without a byte-order mark or any kind of line ending. Other bytes are a Failure
/// with `code`.
std::vector<std::string> read_lines(const std::string& path, Code code);

}  // namespace netc
