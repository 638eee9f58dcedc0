#pragma once

// What users type after --input, --output, --size and --dtype: on the command line, or in a `# netc:` comment.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/resolve.h"

namespace netc {

/// `[NAME=]VALUE`
struct NamedValue {
  std::string name;
  std::string value;
};

/// Splits at the first `=`, unless the whole is a path such as `epoch=3/x.npy`.
NamedValue split_name(std::string_view text);

/// In lower case: ".npy".
std::string extension_of(std::string_view path);

/// Standard input or output, a device, or a shell's `<(...)`: no extension tells its format.
bool is_stream(std::string_view path);

enum class Side : std::uint8_t { Input, Output };

inline std::string_view flag_of(Side side) { return side == Side::Input ? "--input" : "--output"; }

/// Appends one extent to a port's shape: a positive number, or a capital letter. False if `word` is neither.
bool add_extent(PortDecl& port, std::string_view word);

/// A type that a port may have. Any other name is a Failure with E_USAGE.
DType port_dtype_named(std::string_view name);

/// What the flags, a `# netc:` comment or a sidecar say about a network's ports. A malformed value is a Failure with
/// E_USAGE.
struct PortOptions {
  std::vector<PortDecl> inputs;
  std::vector<PortDecl> outputs;
  std::optional<DType> dtype;
  std::map<char, Index> sizes;

  std::vector<PortDecl>& on(Side side) { return side == Side::Input ? inputs : outputs; }
  [[nodiscard]] const std::vector<PortDecl>& on(Side side) const { return side == Side::Input ? inputs : outputs; }

  void add_port(Side side, std::string_view text);  ///< A shape, a file, or only a name.
  void add_size(std::string_view text);             ///< "T=128"
  void set_dtype(std::string_view text);
};

/// The `# netc:` comments. A mistake is a Failure with E_SCHEMA that points at its comment.
PortOptions parse_contract(const Script& script);

}  // namespace netc
