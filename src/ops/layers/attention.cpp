#include "ops/layers/attention.h"

#include <cmath>

#include "ops/layers/norms.h"

namespace netc::ops {
namespace {

/// [heads, T, T], from a table with a row for each offset between two cells of the grid.
Value relative_bias(Builder& b, prim::Pair grid, Index heads) {
  const Index height = grid[0];
  const Index width = grid[1];
  const Index cells = height * width;
  const Value table =
      b.parameter("relative_position_bias_table", {(2 * height - 1) * (2 * width - 1), heads}, Initializer::zeros());
  const auto offset = [=](Index pair) {
    const Index query = pair / cells;
    const Index key = pair % cells;
    const Index row =
        (query / width - key / width + height - 1) * (2 * width - 1) + query % width - key % width + width - 1;
    return static_cast<double>(row);
  };
  const Value offsets = b.literal({cells, cells}, offset, DType::Int64);
  return b.gather(b.transpose(table), offsets, 1);
}

}  // namespace

Value split_heads(Value x, Index heads) { return x.builder->reshape(x, {x.extent(0), x.extent(1), heads, -1}); }
Value merge_heads(Value x) { return x.builder->reshape(x, {x.extent(0), x.extent(1), -1}); }
double score_scale(Value queries) { return 1 / std::sqrt(static_cast<double>(queries.extent(-1))); }

Value normalize_heads(Builder& b, std::string_view name, Value x, const Attention& options) {
  if (options.qk_norm == "rms_norm") return rms_norm(b, name, x, {options.eps});
  return options.qk_norm == "l2_norm" ? b.normalize(prim::Normalize::L2, x, {-1}, options.eps) : x;
}

Value attention(Builder& b, std::string_view name, Value x, Value context, const Attention& options) {
  const auto scope = b.scope(name);
  const auto project = [&](std::string_view layer, Value source, Index heads) {
    return split_heads(linear(b, layer, source, heads * options.head_width, options.qkv_style), heads);
  };
  Value q = project(options.q, x, options.heads);
  Value k = project(options.k, context, options.kv_heads);
  const Value v = project(options.v, context, options.kv_heads);
  q = normalize_heads(b, "q_norm", q, options);
  k = normalize_heads(b, "k_norm", k, options);
  if (options.rope) {
    const RopeTables tables = rope_tables(b, *options.rope, x.extent(1), options.head_width);
    q = rotate(q, tables);
    k = rotate(k, tables);
  }
  const Value bias = options.bias_grid[0] > 0 ? relative_bias(b, options.bias_grid, options.heads) : Value{};
  const Index window = options.window < x.extent(1) || b.is_for_any_size() ? options.window : 0;
  const Value mixed = b.attention({score_scale(q), options.soft_cap, options.causal, window}, q, k, v, bias);
  return linear(b, options.out, merge_heads(mixed), x.extent(-1), options.out_style);
}

}  // namespace netc::ops
