#pragma once

// The interpolation points of Winograd's F(m, r), with size = m + r - 1. In order, a tile's positions stand for: pairs
// of points +p and -p, then 0 if the size is even, then infinity. Of all sixteenths, these points amplify rounding
// errors the least, and several times less than the usual 1, 2, 3.

#include "base/index.h"

namespace netc::kernels {

constexpr Index kSmallestTile = 4;
constexpr Index kLargestTile = 8;
/// Each transformed axis multiplies the errors: by 2.2 at a size of 6, and by 4.7 at 8. On two axes, tiles larger than
/// this would fail the accuracy test on ordinary photographs.
constexpr Index kLargestSquareTile = 6;

[[gnu::always_inline]] constexpr Index point_pairs(Index size) { return (size - 1) / 2; }

[[gnu::always_inline]] constexpr double winograd_point(Index size, Index pair) {
  if (size == 4) return 1;
  if (size == 5) return pair == 0 ? .5 : 1.1875;
  if (size == 6) return pair == 0 ? .6875 : 1.4375;
  if (size == 7) return pair == 0 ? .3125 : pair == 1 ? .875 : 1.625;
  return pair == 0 ? .5625 : pair == 1 ? 1 : 1.75;
}

}  // namespace netc::kernels
