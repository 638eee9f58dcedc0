#pragma once

// What the guards of the fast methods share. docs/accuracy.md states the promise: each output of a layer is within
// kPromisedError of S, the sum of |w x| over its own terms.
//
// Computing S would cost as much as the layer, so a guard uses a lower bound that needs two norms of the input. For any
// threshold theta, |w| >= theta - max(theta - |w|, 0). Multiply by |x|, add up, and apply Cauchy-Schwarz:
//
//     S >= theta |x|_1 - D |x|_2,     where D = |max(theta - |w|, 0)|_2.
//
// D is the weights' "deficit". It is small if few of them are far below their usual size. With many zeros it is large,
// and the bound is of no use; rightly so, since the input might be large only where the weights are zero.

namespace netc::kernels {

constexpr float kPromisedError = 2e-5F;
constexpr float kUnitRoundoff = 0x1p-24F;

}  // namespace netc::kernels
