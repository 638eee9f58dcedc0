#pragma once

#include <span>
#include <string>

#include "io/output_file.h"

namespace netc {

/// A member, as a range of another file's bytes.
struct ZipEntry {
  std::string name;
  Index start;
  Index end;
};

/// Writes an archive without compression, from ranges of the file at `source_path`.
void write_zip(OutputFile& file, const std::string& source_path, std::span<const ZipEntry> entries);

}  // namespace netc
