#pragma once

#include <cstdlib>
#include <string_view>

namespace netc {

/// Each target defines it. It may throw a Failure, and nothing else.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace netc
