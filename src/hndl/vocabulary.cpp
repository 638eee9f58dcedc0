#include "hndl/vocabulary.h"

#include <algorithm>

#include "base/text.h"

namespace netc::hndl {
namespace {

struct Operator {
  std::string_view name;
  std::string_view keywords;  ///< Of its inputs and arguments. One that takes only certain words lists them after `=`.
};

// This lists what HNDL 0.10 has, and not what it lacks, so that nothing that netc gains can slip into an export.
constexpr Operator kOperators[] = {
    {"adaln_zero", "x cond eps gate"},
    {"adaptive_avg_pool", "x output_size"},
    {"adaptive_norm", "x params eps"},
    {"add", "a b"},
    {"attention",
     "x heads causal dropout bias equalized qkv_bias out_bias rope relative_position_bias "
     "spatial_shape kv_heads head_dim qk_norm=none|rms_norm|l2_norm rope_theta "
     "rope_scaling=none|linear|ntk|yarn|llama3 rope_scale window_size logit_softcap eps"},
    {"avg_pool", "x kernel_size stride padding count_include_pad"},
    {"batch_norm", "x eps momentum affine track_running_stats num_features"},
    {"broadcast_add", "a b"},
    {"broadcast_mul", "a b"},
    {"cast", "x dtype=compute|float32|float16|bfloat16|float64|int64|int32|bool"},
    {"chunk", "x chunks dim"},
    {"clamp", "x min max"},
    {"cls_token", "x"},
    {"concat", "input_count axis"},
    {"constant", "x shape value"},
    {"conv", "x out_channels in_channels kernel_size stride padding dilation groups bias spectral_norm"},
    {"conv1d",
     "x out_channels in_channels kernel_size stride padding dilation groups bias spectral_norm causal "
     "channels_last"},
    {"coordinate_grid", "x height width"},
    {"cross_attention",
     "x context heads bias dropout qkv_bias out_bias kv_heads head_dim qk_norm=none|rms_norm|l2_norm "
     "logit_softcap eps"},
    {"deconv",
     "x out_channels in_channels kernel_size stride padding dilation output_padding groups bias "
     "spectral_norm"},
    {"deconv1d",
     "x out_channels in_channels kernel_size stride padding dilation output_padding groups bias "
     "spectral_norm causal channels_last"},
    {"drop_path", "x drop_prob scale_by_keep"},
    {"dropout", "x p"},
    {"dy_tanh", "x dim init_alpha affine"},
    {"elu", "x alpha"},
    {"embedding", "ids num_embeddings dim"},
    {"feed_forward", "x hidden activation=gelu|gelu_tanh|relu|silu|quick_gelu dropout bias equalized"},
    {"flatten", "x"},
    {"fourier_features", "x num_frequencies scale"},
    {"gated_delta_attention", "x heads head_dim decay_kind=channel|head gate_rank conv_size chunk_size bias eps"},
    {"gather_token", "x ids mode=argmax"},
    {"gelu", "x approximate=none|tanh"},
    {"global_avg_pool", "x"},
    {"grid_sample", "x grid mode=bilinear|nearest|bicubic padding_mode=zeros|border|reflection align_corners"},
    {"grn", "x eps"},
    {"group_norm", "x num_groups num_channels eps affine"},
    {"hardswish", "x"},
    {"hopfield", "x patterns beta steps normalize"},
    {"identity", "x"},
    {"instance_norm", "x eps affine num_features"},
    {"joint_attention", "x context heads head_dim qk_norm=none|rms_norm|l2_norm bias dropout eps"},
    {"l2_norm", "x dim eps"},
    {"latent_attention",
     "x heads kv_lora_rank q_lora_rank qk_nope_head_dim qk_rope_head_dim v_head_dim causal rope_theta "
     "rope_scaling=none|linear|ntk|yarn|llama3 rope_scale spatial_shape bias softmax_scale"},
    {"layer_norm", "x eps affine bias"},
    {"leaky_relu", "x negative_slope"},
    {"learned_scale", "x init_value"},
    {"linear", "x out_features in_features bias spectral_norm equalized"},
    {"mamba2", "x d_model d_state d_conv expand heads head_dim chunk_size bias conv_bias"},
    {"matmul", "a b"},
    {"max_pool", "x kernel_size stride padding"},
    {"mean", "x dim keepdim"},
    {"mish", "x"},
    {"moe",
     "x experts hidden top_k activation=gelu|gelu_tanh|relu|silu|quick_gelu expert_kind=mlp|swiglu "
     "bias scoring=softmax|sigmoid routed_scaling_factor"},
    {"mul", "a b"},
    {"pad", "x padding value mode=constant|reflect|replicate"},
    {"patch_embed", "x dim patch_size in_channels"},
    {"permute", "x dims"},
    {"pixel_shuffle", "x upscale_factor"},
    {"pool_tokens", "x mode=mean|first|last|max"},
    {"pos_embed", "x max_len"},
    {"pretrained", "x source output component config provider sha256 layer layers readout revision"},
    {"quick_gelu", "x"},
    {"relu", "x"},
    {"resblock",
     "x out_channels in_channels stride norm=batch_norm|group_norm|none groups kind=basic|bottleneck "
     "bottleneck_ratio activation=relu|silu|gelu"},
    {"reshape", "x shape"},
    {"rms_norm", "x eps affine zero_centered"},
    {"rope", "x heads theta rope_scaling=none|linear|ntk|yarn|llama3 rope_scale spatial_shape"},
    {"scale", "x factor"},
    {"sigmoid", "x"},
    {"silu", "x"},
    {"sinusoidal_embed", "x features dim max_period"},
    {"snake", "x channels dim alpha eps"},
    {"softmax", "x dim"},
    {"softplus", "x beta threshold"},
    {"spatial_attention", "x reduction"},
    {"split", "x size dim"},
    {"sub", "a b"},
    {"sum", "x dim keepdim"},
    {"swiglu", "x hidden bias"},
    {"tanh", "x"},
    {"transformer_block",
     "x heads mlp_ratio activation=gelu|gelu_tanh|relu|silu|quick_gelu norm=layer_norm|rms_norm causal"
     " dropout layer_scale layer_scale_init eps ffn_kind=mlp|swiglu hidden rope rope_theta kv_heads "
     "qk_norm=none|rms_norm|l2_norm bias head_dim window_size logit_softcap qkv_bias out_bias "
     "zero_centered post_norm"},
    {"transpose", "x dim0 dim1"},
    {"upsample", "x scale_factor mode=nearest|bilinear|bicubic align_corners"},
    {"where", "cond a b"},
};

const Operator* find_operator(std::string_view name) {
  const auto* found = std::ranges::find(kOperators, name, &Operator::name);
  return found == std::end(kOperators) ? nullptr : found;
}

}  // namespace

bool has_operator(std::string_view op) { return find_operator(op) != nullptr; }

bool has_keyword(std::string_view op, std::string_view keyword, std::string_view word) {
  if (is_one_of(keyword, "name policy init trainable tie")) return true;
  for (const std::string_view entry : words_of(find_operator(op)->keywords)) {
    if (entry == keyword) return true;
    if (!entry.starts_with(formatted("{}=", keyword))) continue;
    const std::string choices = formatted("|{}|", entry.substr(keyword.size() + 1));
    return word.empty() || choices.find(formatted("|{}|", word)) != std::string::npos;
  }
  return false;
}

}  // namespace netc::hndl
