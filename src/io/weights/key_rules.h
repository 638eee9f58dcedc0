#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/weights/weights_file.h"

namespace netc {

struct KeyRule {
  enum Kind : std::uint8_t { Rename, Ignore, Transpose, Split } kind;
  std::string text;  ///< As on the command line: "REGEX=TEXT", "REGEX", "REGEX" and "REGEX=A,B,C".
};

/// In the order of KeyRule::Kind.
inline constexpr auto kRuleNames = std::to_array<std::string_view>({"rename", "ignore", "transpose", "split"});
std::optional<KeyRule::Kind> rule_named(std::string_view name);

/// A file of rules, written as on the command line. A mistake is a Failure with E_USAGE that names its line.
std::vector<KeyRule> read_rules(const std::string& path);

/// In order. A malformed rule is a Failure with E_USAGE; one that a tensor's shape does not allow, with E_WEIGHTS.
void apply_rules(WeightsFile& weights, std::span<const KeyRule> rules);

}  // namespace netc
