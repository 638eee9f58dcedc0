#pragma once

#include "graph/facts.h"

namespace netc {

/// Reports each shape that nothing settled, with what would settle it. One that is open only because an earlier one is
/// goes unreported.
void report_open_shapes(const Facts& facts);

}  // namespace netc
