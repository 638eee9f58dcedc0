#pragma once

// The ways to compute a convolution. docs/accuracy.md says why each keeps the promises.

#include <variant>

#include "base/index.h"

namespace netc::engine {
namespace method {

/// Each output's terms, one after another. It suits any convolution.
struct Direct {
  /// A few rows spend their time waiting for weights, so those that are stored in 16 bits stay so, and are widened in
  /// registers. The results are the same.
  bool keeps_16_bits = false;

  bool operator==(const Direct&) const = default;
};

/// A direct sum for filters that each read one channel, with the channels in the lanes.
struct Depthwise {
  bool operator==(const Depthwise&) const = default;
};

/// A direct sum of bfloat16 values, two input channels at a time.
struct Bfloat16Dot {
  bool operator==(const Bfloat16Dot&) const = default;
};

/// Winograd's minimal filtering, on tiles of `size` inputs along the width, or along both axes.
struct Winograd {
  Index size;
  bool two_axes = false;

  bool operator==(const Winograd&) const = default;
};

/// Winograd's inner product, for a linear layer or a 1x1 convolution: a pair of terms in one multiplication.
struct InnerProduct {
  bool operator==(const InnerProduct&) const = default;
};

}  // namespace method

using Method =
    std::variant<method::Direct, method::Depthwise, method::Bfloat16Dot, method::Winograd, method::InnerProduct>;

}  // namespace netc::engine
