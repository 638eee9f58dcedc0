#pragma once

// The evaluator's primitives on images. Each fills `out`, which has its shape and is all zeros.

#include "program/array.h"
#include "program/primitives.h"

namespace netc::reference {

void compute(const prim::Conv& conv, Operands in, Array& out);
void compute(const prim::Pool& pool, Operands in, Array& out);
void compute(const prim::Sample& sample, Operands in, Array& out);

}  // namespace netc::reference
