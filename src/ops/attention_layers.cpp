#include "ops/attention_layers.h"

#include <cmath>

#include "ops/common_args.h"

namespace netc::ops {
namespace {

/// [heads, T, T], from a table with a row for each offset between two cells of the grid.
Value relative_bias(Builder& b, prim::Pair grid, Index heads) {
  const Index height = grid[0];
  const Index width = grid[1];
  const Index cells = height * width;
  const Value table = b.parameter("relative_position_bias_table", {(2 * height - 1) * (2 * width - 1), heads}, zeros());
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
  const Index window = options.window < x.extent(1) ? options.window : 0;
  const Value mixed = b.attention({score_scale(q), options.soft_cap, options.causal, window}, q, k, v, bias);
  return linear(b, options.out, merge_heads(mixed), x.extent(-1), options.out_style);
}

Arg heads_arg() { return arg::extent("heads", "How many heads.").positional(); }
Arg kv_heads_arg() {
  return optional_size("kv_heads", "Heads of keys and values, each shared by a group. 0: `heads`.");
}
Arg head_dim_arg() { return optional_size("head_dim", "Width of each head. 0: the input's width / `heads`."); }
Arg qk_norm_arg() {
  return arg::choice("qk_norm", "none rms_norm l2_norm", "Normalizes each head's queries and keys.");
}
Arg causal_arg(bool otherwise) { return arg::flag("causal", otherwise, "No position sees a later one."); }
Arg qkv_bias_arg() { return arg::flag("qkv_bias", true, "If false, queries, keys and values have no bias."); }
Arg out_bias_arg() { return arg::flag("out_bias", true, "If false, the attention's last projection has no bias."); }
Arg rope_arg() { return arg::flag("rope", false, "Whether to rotate queries and keys by position."); }

Arg window_size_arg() {
  return arg::integer("window_size", "A position sees only those nearer than this. 0: no limit.")
      .at_least(0)
      .or_else(0);
}

Arg logit_softcap_arg() {
  return arg::real("logit_softcap", "Bounds scores, as `cap * tanh(score / cap)`. 0: no bound.").at_least(0).or_else(0);
}

Attention attention_of(const Args& args, Index width) {
  const auto flag = [&](std::string_view name, bool otherwise) {
    return args.declares(name) ? args.flag(name) : otherwise;
  };
  const Index heads = args.integer("heads");
  return {
      .heads = heads,
      .kv_heads = args.declares("kv_heads") ? size_or(args, "kv_heads", heads) : heads,
      .head_width = size_or(args, "head_dim", width / heads),
      .qkv_style = {args.flag("bias") && flag("qkv_bias", true), flag("equalized", false)},
      .out_style = {args.flag("bias") && flag("out_bias", true), flag("equalized", false)},
      .qk_norm = args.text("qk_norm"),
      .eps = args.real("eps"),
      .causal = flag("causal", false),
      .window = args.declares("window_size") ? args.integer("window_size") : 0,
      .soft_cap = args.declares("logit_softcap") ? args.real("logit_softcap") : 0,
  };
}

void heads_rule(Rule& r) {
  const Index heads = r.integer("heads");
  if (r.declares("kv_heads") && heads % size_or(r, "kv_heads", heads) != 0) {
    r.reject(Code::Constraint, formatted("heads={} is not a multiple of kv_heads={}", heads, r.integer("kv_heads")));
  }
  if (r.integer("head_dim") == 0) r.divisible(r.in()[2], "heads");
}

void validate_rope_use(const Args& args) {
  if (args.flag("rope")) return;
  for (const Arg& setting : {rope_theta_arg("rope_theta"), rope_scaling_arg(), rope_scale_arg()}) {
    if (args.declares(setting.name) && args.value(setting.name) != setting.default_value()) {
      fail(Code::Argument, "`{}` has no effect without rope=True", setting.name);
    }
  }
}

}  // namespace netc::ops
