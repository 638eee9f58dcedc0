#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"

namespace netc {

constexpr std::size_t kMaxScriptBytes = std::size_t{1} << 20;

/// What follows `# netc:` on one line.
struct ContractComment {
  std::string text;
  Span span;  ///< Of `text`.
};

struct SyntaxTree;

struct Script {
  std::string file;  ///< For messages.
  std::string text;  ///< What spans refer to: UTF-8 without a byte-order mark, and with "\n" between lines.
  std::vector<ContractComment> contracts;
  std::shared_ptr<const SyntaxTree> tree;  ///< Null if mistakes leave too little to go on.
  std::vector<Diagnostic> diagnostics;
  bool from_plan = false;  ///< `text` is not the file's: it was made from a saved plan.
};

/// `operators` are the names that a script may call. Never throws: mistakes are in Script::diagnostics.
Script parse_script(std::string file, std::string_view bytes, std::span<const std::string_view> operators);

}  // namespace netc
