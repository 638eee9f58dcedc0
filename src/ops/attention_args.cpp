#include "ops/attention_args.h"

#include "ops/common.h"

namespace netc::ops {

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

Arg rope_theta_arg(std::string_view name) {
  return arg::real(name, "Base of the rotary frequencies.").above(1).or_else(Rope().theta);
}

Arg rope_scaling_arg() {
  return arg::choice("rope_scaling", "none linear ntk yarn llama3", "Which rotary frequencies to slow: see `rope`.");
}

Arg rope_scale_arg() { return arg::real("rope_scale", "By how much to slow them.").above(0).or_else(1); }

Arg spatial_shape_arg() { return sides_arg("spatial_shape", "Height and width, if the tokens are a grid.").or_else(0); }

Rope rope_of(const Args& args, std::string_view theta_name) {
  const auto [height, width] = args.pair("spatial_shape");
  Rope rope{.theta = args.real(theta_name), .scale = args.real("rope_scale"), .grid_width = height > 0 ? width : 0};
  if (args.is("rope_scaling", "linear")) rope.scaling = Rope::Linear;
  if (args.is("rope_scaling", "ntk")) rope.scaling = Rope::Ntk;
  if (args.is("rope_scaling", "yarn")) rope.scaling = Rope::Yarn;
  if (args.is("rope_scaling", "llama3")) rope.scaling = Rope::Llama3;
  return rope;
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
