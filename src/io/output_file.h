#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/index.h"
#include "io/origin.h"

namespace netc {

/// A file that appears whole or not at all: it is written under a temporary name, which `commit` renames and the
/// destructor removes. Symbolic links are followed. Pipes, devices and "-", standard output, are written in place.
/// Every failure is a Failure with E_IO.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  /// A private file that is never committed. Its faults are reported as those of `output`.
  static std::unique_ptr<OutputFile> scratch_for(const OutputFile& output);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& name() const { return origin_.name; }

  /// Unbuffered.
  void write(std::string_view bytes);
  /// What is written in place is not.
  [[nodiscard]] bool is_seekable() const { return !temporary_.empty(); }
  /// Moves the place of the next write.
  void seek(Index offset);

  /// Reports what the system delayed. With several files, close them all before the first is committed.
  void close();
  void commit();

  /// Where the bytes are until `commit`; empty if they are written in place.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

 private:
  OutputFile(Origin origin, const std::string& folder);
  void create_temporary(const std::string& folder, mode_t mode);

  Origin origin_;
  std::string target_;  ///< The path, past its symbolic links.
  std::string temporary_;
  int descriptor_ = -1;
};

/// What writing to a path would touch. It is the same for every spelling of the path, and every link to it.
struct OutputTarget {
  FileId file;            ///< If there is no file yet, its folder,
  std::string new_name;   ///< and the name that it will have there.
  bool replaces = false;  ///< There is a file, and it is not one that is written in place.

  bool operator==(const OutputTarget& other) const { return file == other.file && new_name == other.new_name; }
};
OutputTarget output_target(const std::string& path);

/// TMPDIR, or else /tmp. `origin` is the file that needs it.
std::string temporary_folder(const Origin& origin);

/// If it fails, `errno` says why.
bool write_all(int descriptor, std::string_view bytes);

/// "-", /dev/stdout, or a link to it.
bool is_standard_output(const std::string& path);

}  // namespace netc
