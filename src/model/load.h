#pragma once

// From the paths and options that a user gives to what a Model is made from.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/weights/key_rules.h"
#include "model/ports.h"

namespace netc {

/// What messages call a script that was given as text.
inline constexpr std::string_view kTextName = "<script>";

/// A network as a user names it.
struct ModelRequest {
  std::string script;               ///< A path, or "-" for standard input.
  std::optional<std::string> text;  ///< The script itself, in place of a path.
  PortOptions ports;
  std::string weights;                 ///< If empty: the file beside the script, else `seed`.
  std::optional<WeightsFile> tensors;  ///< In memory, in place of a file.
  std::optional<std::uint64_t> seed;
  std::vector<KeyRule> rules;
};

struct OpenedRequest {
  ModelParts parts;
  DeclaredPorts ports;
  PortFiles files;
};

/// Reads the script, its sidecar and the headers of the input files. The weights wait until they are asked for.
OpenedRequest open_request(const ModelRequest& request, OpenSizes open_sizes);

}  // namespace netc
