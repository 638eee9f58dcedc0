#pragma once

#include <string>
#include <string_view>

#include "base/tensor.h"

namespace netc {

/// A file that appears whole or not at all: it is written under a temporary name, which `commit` renames and the
/// destructor removes. Symbolic links are followed. Pipes, devices and "-", standard output, are written in place.
/// Every failure is a Failure with E_IO.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Unbuffered.
  void write(std::string_view bytes);
  /// The elements of a row-major tensor.
  void write(const Tensor& tensor);

  /// Reports what the system delayed. With several files, close them all before the first is committed.
  void close();
  void commit();

  /// Where the bytes are until `commit`; empty if they are written in place.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

 private:
  std::string path_;
  std::string target_;  ///< `path_`, past its symbolic links.
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace netc
