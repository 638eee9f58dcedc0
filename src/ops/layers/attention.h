#pragma once

// Multi-head attention, as the attention operators, transformer_block and the published families share it.

#include <optional>

#include "ops/layers/affine.h"
#include "ops/layers/rope.h"

namespace netc::ops {

struct Attention {
  Index heads;
  Index kv_heads;
  Index head_width;
  WeightStyle qkv_style;
  WeightStyle out_style;
  std::string_view qk_norm = "none";
  double eps = 0;  ///< Of `qk_norm`.
  bool causal = false;
  Index window = 0;
  double soft_cap = 0;
  std::optional<Rope> rope;
  prim::Pair bias_grid{};  ///< If positive, the tokens are a grid with a learned bias for each offset.
  std::string_view q = "q_proj";
  std::string_view k = "k_proj";
  std::string_view v = "v_proj";
  std::string_view out = "o_proj";
};

/// Queries come from x, and keys and values from `context`.
Value attention(Builder& b, std::string_view name, Value x, Value context, const Attention& options);

/// [B, T, heads * D] -> [B, T, heads, D], and back.
Value split_heads(Value x, Index heads);
Value merge_heads(Value x);
/// Applies `qk_norm`, whose weight, if it has one, goes under `name`.
Value normalize_heads(Builder& b, std::string_view name, Value x, const Attention& options);
/// 1 / sqrt(head width)
double score_scale(Value queries);

}  // namespace netc::ops
