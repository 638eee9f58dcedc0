#pragma once

#include <array>

#include "program/builder.h"

namespace netc::ops {

/// Rotary position embedding. Feature i of a head pairs with feature i + D / 2.
struct Rope {
  enum Scaling : std::uint8_t { None, Linear, Ntk, Yarn, Llama3, Banded };

  double theta = 10000;
  Scaling scaling = None;
  double scale = 1;
  std::array<double, 2> band{};  ///< Banded, which is transformers' llama3, phases in between these wavelengths.
  Index grid_width = 0;          ///< If positive, half of the pairs turn with a token's row, and half with its column.
};

struct RopeTables {
  Value cos;  ///< [T, 1, D]
  Value sin;  ///< The same, with its first half negated.
};

/// Fails if the features of a head cannot be paired.
RopeTables rope_tables(Builder& b, const Rope& rope, Index positions, Index head_width);
/// x is [B, T, H, D].
Value rotate(Value x, const RopeTables& tables);

}  // namespace netc::ops
