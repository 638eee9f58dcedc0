#pragma once

// The evaluator's larger primitives. Each fills `out`, which has its shape and is all zeros.

#include "program/evaluator.h"

namespace netc::reference {

using Operands = std::span<const Array* const>;

void compute(const prim::Conv& conv, Operands in, Array& out);
void compute(const prim::Pool& pool, Operands in, Array& out);
void compute(const prim::Sample& sample, Operands in, Array& out);
void compute(const prim::Attention& attention, Operands in, Array& out);
void compute(const prim::Scan& scan, Operands in, Array& out);
void compute(const prim::Route& route, Operands in, Array& out);

/// The larger of the two, or NaN if either is.
double larger(double a, double b);
void softmax(std::span<double> values);

}  // namespace netc::reference
