#pragma once

// netc as its users meet it: words in; two streams and an exit status out.

#include <string>
#include <vector>

#include "io/files.h"

namespace netc::testing {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Calls the command line within this process.
Outcome netc(const std::vector<std::string>& words);

/// Runs bash in the working directory, with the netc under test first on PATH. Any failing command ends it.
Outcome shell(const std::string& commands);

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace netc::testing
