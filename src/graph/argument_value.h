#pragma once

#include "graph/argument.h"
#include "graph/operand.h"

namespace netc {

/// What a script gives for an argument at `span`, if it has the declared type and is in range. Else throws a Failure.
ArgValue argument_value(const Arg& arg, const Operand& operand, Span span);

}  // namespace netc
