#pragma once

#include "kernels/simd.h"

namespace netc::kernels {
namespace {

NETC_INLINE Vec hard_swish(Vec x) { return x * clamp(multiply_add(x, Vec(1.F / 6), Vec(.5F)), Vec(0.F), Vec(1.F)); }

/// Applies the epilogue to sums that are in registers, and stores them. `each(visit)` calls `visit(sum, offset, part)`
/// on every one, so that the epilogue's branches are taken once for all.
template <class Each>
NETC_INLINE void finish(const Epilogue& epilogue, float* out, Each each) {
  if (const float* const operand = epilogue.operand) {
    if (epilogue.multiplies) {
      each([=](Vec& sum, Index offset, auto part) { sum *= part.load(operand + offset); });
    } else {
      each([=](Vec& sum, Index offset, auto part) { sum += part.load(operand + offset); });
    }
  }
  if (epilogue.limit == Epilogue::Clamp) {
    each([low = Vec(epilogue.low), high = Vec(epilogue.high)](Vec& sum, Index, auto) { sum = clamp(sum, low, high); });
  } else if (epilogue.limit == Epilogue::HardSwish) {
    each([](Vec& sum, Index, auto) { sum = hard_swish(sum); });
  }
  each([=](Vec& sum, Index offset, auto part) { part.store(out + offset, sum); });
}

}  // namespace
}  // namespace netc::kernels
