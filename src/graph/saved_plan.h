#pragma once

#include <string>
#include <string_view>

#include "graph/op_def.h"

namespace netc {

/// Whether the bytes start as a JSON object, which no script does.
bool looks_like_plan(std::string_view bytes);

/// The script, with its contract comment, that builds the network of HNDL's `plan.to_json()`. Throws a Failure.
std::string script_of_plan(std::string_view json, Catalogue catalogue);

}  // namespace netc
