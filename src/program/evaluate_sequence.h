#pragma once

// The evaluator's primitives on sequences. Each fills `out`, which has its shape and is all zeros.

#include "program/array.h"
#include "program/primitives.h"

namespace netc::reference {

void compute(const prim::Attention& attention, Operands in, Array& out);
void compute(const prim::Scan& scan, Operands in, Array& out);
void compute(const prim::Route& route, Operands in, Array& out);

}  // namespace netc::reference
