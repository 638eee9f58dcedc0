#pragma once

#include <span>
#include <string>

#include "io/input_file.h"

namespace netc {

/// Fails with E_USAGE if one of the `results` would replace a file that has been read, or another result, under any
/// name. Call it once every file to be read is open, and before any work.
void reject_overwrites(std::span<const std::string> results, const ReadLog& files_read);

}  // namespace netc
