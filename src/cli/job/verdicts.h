#pragma once

#include <string>

#include "cli/console.h"
#include "cli/job/job.h"
#include "report/json.h"

namespace netc {

/// Prints a command's own `text` or `document`, followed by the verdicts of --expect and --labels. It gives the exit
/// status.
int conclude(const Job& job, std::string text, Json document, const Options& options, const Console& console);

}  // namespace netc
