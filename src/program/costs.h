#pragma once

#include <vector>

#include "program/program.h"

namespace netc {

struct Costs {
  Index parameters = 0;  ///< Without buffers and aliases.
  Index macs = 0;        ///< Multiply-accumulates of one example's matrix products and convolutions, without bias.
};

/// At B = 1. Masked attention scores count, as they do in other tools.
Index macs_of(const Program& program, const Instruction& instruction);

/// One entry for each of Program::nodes. Overflow throws a Failure with E_RESOURCE.
std::vector<Costs> costs_by_node(const Program& program);
Costs total_costs(const Program& program);

}  // namespace netc
