#pragma once

// What users type after --input and --output.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "base/dtype.h"

namespace netc {

/// `[NAME=]VALUE`
struct NamedValue {
  std::string name;
  std::string value;
};

/// Splits at the first `=`, unless the whole is a path such as `epoch=3/x.npy`.
NamedValue split_name(std::string_view text);

/// One axis of a typed shape: a number, or else a letter.
struct AxisText {
  Index count = 0;
  char letter = 0;
};

/// One `--input` or `--output`: a shape, a file, or only a name.
struct PortFlag {
  std::string name;  ///< Empty if none was given.
  std::vector<AxisText> shape;
  std::optional<DType> dtype;
  std::string file;
  std::string origin;  ///< For messages: "`--input B,32`".
  Span span;           ///< If a comment declared it.
};

/// In lower case: ".npy".
std::string extension_of(std::string_view path);

/// Standard input or output, a device, or a shell's `<(...)`: no extension tells its format.
bool is_stream(std::string_view path);

enum class Side : std::uint8_t { Input, Output };

inline std::string_view flag_of(Side side) { return side == Side::Input ? "--input" : "--output"; }

using PortList = std::vector<PortFlag>;

/// Its own name, or else the default.
std::string_view name_of(const PortFlag& port, Side side);

/// Whether such a file can hold several ports.
bool holds_many(std::string_view path);

/// One that serves every port, and so declares none.
inline bool is_shared_file(const PortFlag& flag) { return flag.name.empty() && holds_many(flag.file); }

/// What flags, a `# netc:` comment or a sidecar say about a network's ports. A malformed value is a Failure with
/// E_USAGE.
struct PortFlags {
  PortList inputs;
  PortList outputs;
  std::optional<DType> dtype;
  std::map<char, Index> sizes;

  void add_port(Side side, std::string_view text);
  void add_size(std::string_view text);  ///< "T=128"
  void set_dtype(std::string_view text);
};

}  // namespace netc
