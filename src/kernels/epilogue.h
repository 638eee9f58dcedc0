#pragma once

#include "kernels/simd.h"

namespace netc::kernels {
namespace {

NETC_INLINE Vec hard_swish(Vec x) { return x * clamp(multiply_add(x, Vec(1.F / 6), Vec(.5F)), Vec(0.F), Vec(1.F)); }

/// Applies the epilogue to sums that are in registers. `each(array, visit)` calls
/// `visit(sum, its place in the array, part)` on every one, so that the epilogue's branches are taken once for all.
template <class Each>
NETC_INLINE void apply_epilogue(const Epilogue& epilogue, float* out, Each each) {
  if (epilogue.operand != nullptr && epilogue.multiplies) {
    each(epilogue.operand, [](Vec& sum, const float* at, auto part) { sum *= part.load(at); });
  } else if (epilogue.operand != nullptr) {
    each(epilogue.operand, [](Vec& sum, const float* at, auto part) { sum += part.load(at); });
  }
  if (epilogue.activation == Epilogue::Clamp) {
    each(out,
         [low = Vec(epilogue.low), high = Vec(epilogue.high)](Vec& sum, float*, auto) { sum = clamp(sum, low, high); });
  } else if (epilogue.activation == Epilogue::HardSwish) {
    each(out, [](Vec& sum, float*, auto) { sum = hard_swish(sum); });
  }
}

template <class Each>
NETC_INLINE void store_sums(float* out, Each each) {
  each(out, [](Vec& sum, float* at, auto part) { part.store(at, sum); });
}

template <class Each>
NETC_INLINE void finish(const Epilogue& epilogue, float* out, Each each) {
  apply_epilogue(epilogue, out, each);
  store_sums(out, each);
}

}  // namespace
}  // namespace netc::kernels
