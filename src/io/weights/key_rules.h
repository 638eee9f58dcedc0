#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "io/weights/weights_file.h"

namespace netc {

struct KeyRule {
  enum Kind : std::uint8_t { Rename, Ignore, Transpose, Split } kind;
  std::string text;  ///< As on the command line: "REGEX=TEXT", "REGEX", "REGEX" and "REGEX=A,B,C".
};

/// In order. A malformed rule is a Failure with E_USAGE; one that a tensor's shape does not allow, with E_WEIGHTS.
void apply_rules(WeightsFile& weights, std::span<const KeyRule> rules);

}  // namespace netc
