#pragma once

// The arguments of attention and of rotary embedding, which several families share.

#include "graph/op_def.h"
#include "ops/layers/attention.h"

namespace netc::ops {

Arg heads_arg();
Arg kv_heads_arg();
Arg head_dim_arg();
Arg qk_norm_arg();
Arg causal_arg(bool otherwise);
Arg qkv_bias_arg();
Arg out_bias_arg();
Arg rope_arg();
Arg window_size_arg();
Arg logit_softcap_arg();

/// From whichever of the arguments above the operator has, for an input of this width. Rope is left to the caller.
Attention attention_of(const Args& args, Index width);
/// What the same arguments demand of the first input.
void heads_rule(Rule& r);

Arg rope_theta_arg(std::string_view name);
Arg rope_scaling_arg();
Arg rope_scale_arg();
Arg spatial_shape_arg();
/// From the four arguments above.
Rope rope_of(const Args& args, std::string_view theta_name);
/// Rejects rope settings in a call without rope=True.
void validate_rope_use(const Args& args);

}  // namespace netc::ops
