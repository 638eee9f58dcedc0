#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/weights/key_rules.h"
#include "model/port_flags.h"

namespace netc {

/// What messages call a script that was given as text.
inline constexpr std::string_view kTextName = "<script>";

/// A network as a user names it.
struct ModelRequest {
  std::string script;               ///< A path, or "-" for standard input.
  std::optional<std::string> text;  ///< The script itself, in place of a path.
  PortFlags ports;
  std::string weights;  ///< If empty: the file beside the script, else `seed`.
  std::optional<std::uint64_t> seed;
  std::vector<KeyRule> rules;
};

}  // namespace netc
