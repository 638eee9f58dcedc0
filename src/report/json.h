#pragma once

// Every report as JSON. They share a file because the library is slow to compile.

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "base/diagnostic.h"
#include "report/check.h"
#include "report/difference.h"

namespace netc {

using Json = nlohmann::ordered_json;

/// One line, with its newline. Bytes that are not UTF-8, as in some paths, become U+FFFD; NaN becomes null.
std::string json_text(const Json& document);

/// The list that every command's object has under "diagnostics".
Json diagnostics_json(std::span<const Diagnostic> diagnostics);

/// The whole result of a command that got nowhere.
std::string failure_json(std::span<const Diagnostic> diagnostics);

/// `weight_keys` has one key for each of Program::weights. What is unknown is null.
std::string summary_json(const Graph& graph, std::span<const std::string> weight_keys);
std::string check_json(std::span<const CheckedScript> scripts);
std::string difference_json(const Difference& difference);
std::string operators_json(Catalogue catalogue);

}  // namespace netc
