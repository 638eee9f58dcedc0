#pragma once

// Arrays that NumPy wrote. A file is opened once and read from front to back, so a pipe serves as well as a disk.
// Failures are E_IO for a file that cannot be opened or read, and E_DATA for one that is damaged.

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/arrays/array_reader.h"

namespace netc {

class ZipReader;

/// A .npy or an .npz, told apart by content. "-" is standard input.
class ArrayFile {
 public:
  explicit ArrayFile(const std::string& path);
  explicit ArrayFile(std::shared_ptr<ZipReader> archive);

  [[nodiscard]] bool is_archive() const { return archive_ != nullptr; }

  /// An archive's arrays, in its order and without ".npy". Otherwise empty.
  [[nodiscard]] const std::vector<std::string>& members() const { return members_; }

  /// A new reader of that member of an archive. A .npy has one reader, which this gives whatever the name.
  /// The reader may outlive the ArrayFile.
  [[nodiscard]] std::shared_ptr<ArrayReader> open(const std::string& member = {}) const;

 private:
  std::shared_ptr<ArrayReader> single_;
  std::shared_ptr<ZipReader> archive_;
  std::vector<std::string> members_;
  std::unordered_map<std::string, size_t> indices_;  ///< Into the archive.
};

}  // namespace netc
