#pragma once

#include <cstdint>

namespace netc {

/// Every extent, count, stride and offset.
using Index = std::int64_t;

// These are always inlined because the kernels use them: see kernels/simd.h.
[[gnu::always_inline]] constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
[[gnu::always_inline]] constexpr Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

}  // namespace netc
