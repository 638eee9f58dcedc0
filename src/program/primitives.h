#pragma once

// What every operator lowers to. An instruction's result type is stored beside it, so a primitive holds only what
// the types leave open. Axes count from 0, and axis 0 of a batched value is its batch.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "base/function.h"
#include "base/index.h"

namespace netc::prim {

/// Height, then width. A 1-D signal is an image of height 1.
using Pair = std::array<Index, 2>;

struct Input {
  int port;  ///< Into Program::inputs.
};
struct Weight {
  int index;  ///< Into Program::weights. Never an alias.
};
/// How row t of a table follows from t, so that an export can make the table at any length.
struct PositionRows {
  enum Kind : std::uint8_t { Position, Sine, Cosine } kind;  ///< t itself, or that function of t times each frequency.
  std::vector<double> frequencies;
  double yarn_scale = 1;  ///< Divides frequencies that make under one turn in the table, and in part, those under 32.
};
/// A table that the script alone determines. It is a function, so that a summary never has to compute it.
struct Literal {
  std::function<double(Index flat_index)> element;
  std::shared_ptr<const PositionRows> rows;  ///< It may be null.
};

// Views. Reshape and Permute leave a batch axis where it is.
struct Reshape {};
struct Permute {
  std::vector<int> axes;
};
struct Slice {
  int axis;
  Index start;  ///< On a batch axis, in multiples of B.
};
/// By NumPy's rules. The result may be batched though the operand is not.
struct Broadcast {};

/// Operands are all batched, or none is.
struct Concat {
  int axis;
};

/// Extends a batched value at both ends of any axis but the first. The far end gets what the result's extent needs.
struct Pad {
  enum Mode : std::uint8_t {
    Constant,
    Reflect,    ///< Mirrors the operand about its first or last element.
    Replicate,  ///< Repeats that element.
  } mode;
  std::vector<Index> before;  ///< For each axis.
  double value = 0;           ///< Of a constant padding.
};

/// Operands broadcast by NumPy's rules.
struct Map {
  Function function;
  double a = 0;
  double b = 0;
};
/// To the result's dtype, really rounding. Other float results may keep more precision than their dtype has.
struct Cast {};

/// Reduced axes stay, with extent 1. ArgMax takes one axis of an int64 value, and gives the first largest.
struct Reduce {
  enum Kind : std::uint8_t { Sum, Mean, Max, ArgMax } kind;
  std::vector<int> axes;  ///< Ascending.
};

struct Normalize {
  enum Kind : std::uint8_t {
    Standard,  ///< (x - mean) / sqrt(variance + eps)
    Rms,       ///< x / sqrt(mean(x^2) + eps)
    L2,        ///< x / max(norm, eps)
    Softmax,
  } kind;
  std::vector<int> axes;  ///< Ascending. Axis 0 mixes samples.
  double eps = 0;
  Index groups = 1;  ///< The first of `axes` is cut into this many parts, each with its own statistics.
};

/// [..., M, K] by an unbatched [K, N], or by a [..., K, N] with the same leading axes.
struct MatMul {};

/// x is [B, C, H, W] or [B, C, W]. The weight is unbatched, has x's rank and is laid out as PyTorch's. No bias.
/// The padding at the far end is whatever the result's extent needs, which covers causal and output padding.
struct Conv {
  Pair stride{1, 1};
  Pair padding{0, 0};  ///< At the near end.
  Pair dilation{1, 1};
  Index groups = 1;
  bool transposed = false;
  bool causal = false;  ///< At another size, the far end would have no padding. Otherwise it would have the near end's.
};

/// Over the last two axes of [B, C, H, W].
struct Pool {
  enum Kind : std::uint8_t {
    Max,
    Average,        ///< Padding counts as zeros.
    AverageInside,  ///< Padding does not count.
    Adaptive,       ///< An average, whose windows follow from the two shapes.
  } kind;
  Pair window{1, 1};
  Pair stride{1, 1};
  Pair padding{0, 0};
};

/// (table, int64 indices): `axis` of the table gives way to the axes of the indices. Bounds are checked. If the table
/// is batched, so are the indices and `axis` is 1: each example uses its own table, and the batch axis is not repeated.
struct Gather {
  int axis;
};

/// ([B, C, H, W], grid [B, H', W', 2]), as PyTorch's grid_sample. With no grid, as its interpolate, to the result's
/// size.
struct Sample {
  enum Mode : std::uint8_t { Nearest, Bilinear, Bicubic } mode;
  enum Outside : std::uint8_t { Zeros, Border, Reflection } outside = Border;
  bool align_corners = false;
};

/// (q [B, T, H, D], k [B, S, G, D], v [B, S, G, E], optional unbatched bias [H, T, S]) -> [B, T, H, E].
/// Head h reads group h / (H / G). Scores are scaled, capped, biased and masked, in that order.
struct Attention {
  double scale = 1;
  double soft_cap = 0;  ///< If positive, a score s becomes cap * tanh(s / cap).
  bool causal = false;  ///< Query i sees no key j > i.
  Index window = 0;     ///< If positive, query i sees only keys with |i - j| < window.
};

/// (q, k [B, T, H, D], v [B, T, H, E], g [B, T, H, 1 or D], optional beta [B, T, H, 1]) -> [B, T, H, E].
/// At each position S *= exp(g), then S += outer(k, u), then out = q S. u is v, or with beta, beta * (v - k S).
struct Scan {};

/// (x [..., D], logits [..., experts], then each expert's weights) -> [..., D]: each row's top_k experts, mixed.
/// An expert is down(activation(up(x))), or if gated, down(activation(gate(x)) * up(x)). Its operands are, in order,
/// up, down and gate, each an unbatched [out, in] weight followed by its bias, if there are biases.
struct Route {
  Index top_k;
  bool sigmoid;  ///< Shares are sigmoids over max(their sum, 1e-4), not the softmax of the chosen logits.
  Map activation;
  bool gated;
  bool biased;
};

}  // namespace netc::prim

namespace netc {

using Primitive =
    std::variant<prim::Input, prim::Weight, prim::Literal, prim::Reshape, prim::Permute, prim::Slice, prim::Broadcast,
                 prim::Concat, prim::Pad, prim::Map, prim::Cast, prim::Reduce, prim::Normalize, prim::MatMul,
                 prim::Conv, prim::Pool, prim::Gather, prim::Sample, prim::Attention, prim::Scan, prim::Route>;

template <class... Kinds>
bool is_any_of(const Primitive& primitive) {
  return (std::holds_alternative<Kinds>(primitive) || ...);
}

inline bool is_view(const Primitive& primitive) {
  return is_any_of<prim::Reshape, prim::Permute, prim::Slice, prim::Broadcast>(primitive);
}

}  // namespace netc
