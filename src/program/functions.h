#pragma once

// The functions that primitives apply, in float64.

#include <span>

#include "program/primitives.h"

namespace netc {

/// One element of a Map's result, from one of each operand.
double apply(const prim::Map& map, double x, double y = 0, double z = 0);

namespace reference {

/// The larger of the two, or NaN if either is.
double larger(double a, double b);
double sigmoid(double x);
void softmax(std::span<double> values);

}  // namespace reference
}  // namespace netc
