#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/input_file.h"
#include "library/internals.h"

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

/// `--top [NAME=]K`
struct TopRequest {
  std::string output;
  Index count = 1;
};

/// A path, or the text of an -e.
struct ScriptArgument {
  std::string value;
  bool is_text = false;

  [[nodiscard]] Network load(const LoadOptions& options) const { return load_with_files(options).network; }
  /// A command has one plan, so that the pieces and shards of a file agree, and keeps no second copy of the weights.
  [[nodiscard]] NetworkAndFiles load_with_files(const LoadOptions& options) const {
    return Internals::load(value, is_text, options, /*is_pinned=*/true);
  }
};

/// Everything that a command line can say.
struct Options {
  std::vector<std::string> operands;
  std::vector<ScriptArgument> scripts;  ///< The operands and each -e, in their order; or just a command's one SCRIPT.
  LoadOptions load;
  Format format = Format::Text;
  /// Every file that the command has opened so far, from its rules on.
  std::unique_ptr<ReadLog> files_read = std::make_unique<ReadLog>();

  // summarize
  bool costs = false;

  // run and bench
  std::vector<NamedValue> expect;
  double rtol = 1e-4;
  double atol = 1e-4;
  std::string dump;
  std::optional<NamedValue> labels;  ///< The name is an output's.
  std::optional<double> min_accuracy;
  std::optional<float> threshold;
  std::optional<TopRequest> top;
  std::string classes;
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

  // init
  bool force = false;
};

}  // namespace netc
