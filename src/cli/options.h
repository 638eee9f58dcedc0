#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/request.h"

namespace netc {

enum class Format : std::uint8_t { Text, Json, Markdown, Svg, Mermaid, Github, Junit };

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
};

/// Everything that a command line can say, already checked for form.
struct Options {
  ModelRequest model;                   ///< With SCRIPT, and any X.npy as an input, for the commands that take them.
  std::vector<std::string> operands;    ///< Those of the other commands.
  std::vector<ScriptArgument> scripts;  ///< The operands and each -e, in their order.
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
  std::string isa;             ///< Empty, or one of `available_isas()`.
  double seconds = 1;
  bool profile = false;

  // check
  std::optional<Index> max_parameters;
  std::optional<Index> max_macs;

  // diff
  bool exit_code = false;

  /// `model`, with that script.
  [[nodiscard]] ModelRequest request_for(const ScriptArgument& script) const {
    ModelRequest request = model;
    request.script = script.is_text ? kTextName : script.value;
    if (script.is_text) request.text = script.value;
    return request;
  }
};

}  // namespace netc
