#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/diagnostic.h"

namespace netc {

constexpr std::size_t kMaxScriptBytes = std::size_t{1} << 20;

/// What follows `# netc:` on one line.
struct ContractComment {
  std::string text;
  Span span;  ///< Of `text`.
};

struct Statement;

struct Script {
  std::string file;  ///< For messages.
  std::string text;  ///< What spans refer to: UTF-8 without a byte-order mark, and with "\n" between lines.
  std::vector<ContractComment> contracts;
  std::shared_ptr<const std::vector<Statement>> statements;  ///< Those that parsed.
  std::vector<Diagnostic> diagnostics;                       ///< For those that did not.
};

/// Never throws: mistakes are in Script::diagnostics.
Script parse_script(std::string file, std::string_view bytes);

}  // namespace netc
