#pragma once

// The operator reference, for `netc ops` and docs/operators.

#include <span>
#include <string>

#include "graph/op_def.h"

namespace netc {

/// An example as a whole script, with its ports in a contract comment.
std::string example_script(const Example& example);

std::string operator_list(Catalogue catalogue, bool markdown);
/// `summaries` holds what `netc summarize` prints for each example.
std::string operator_page(const OpDef& op, std::span<const std::string> summaries, bool markdown);

}  // namespace netc
