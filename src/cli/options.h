#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/port_flags.h"
#include "netc/netc.h"

namespace netc {

enum class Format : std::uint8_t { Text, Json, Markdown, Svg, Mermaid, Github, Junit };
inline constexpr auto kFormatNames =
    std::to_array<std::string_view>({"text", "json", "markdown", "svg", "mermaid", "github", "junit"});

/// `--rows A:B`. Either end may be left out.
struct RowRange {
  Index begin = 0;
  std::optional<Index> end;
};

/// `--shard K/N`, with 0 <= K < N.
struct Shard {
  Index index = 0;
  Index count = 1;
};

/// A path, or the text of an -e.
struct ScriptArgument {
  std::string value;
  bool is_text = false;

  [[nodiscard]] Network load(const LoadOptions& options) const {
    return is_text ? Network::from_text(value, options) : Network::load(value, options);
  }
};

/// Everything that a command line can say.
struct Options {
  std::vector<std::string> operands;
  std::vector<ScriptArgument> scripts;  ///< The operands and each -e, in their order; or just a command's one SCRIPT.
  LoadOptions load;
  Format format = Format::Text;

  // summarize
  bool costs = false;

  // run and bench
  std::vector<NamedValue> expect;
  double rtol = 1e-4;
  double atol = 1e-4;
  std::string dump;
  std::optional<NamedValue> labels;  ///< The name is an output's.
  std::optional<double> min_accuracy;
  std::optional<RowRange> rows;
  std::optional<Shard> shard;  ///< Never together with `rows`.
  int threads = 0;             ///< 0: as many as this process may use.
  double seconds = 1;
  bool profile = false;

  // check
  std::optional<Index> max_parameters;
  std::optional<Index> max_macs;

  // diff
  bool exit_code = false;
};

}  // namespace netc
