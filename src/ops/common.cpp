#include "ops/common.h"

namespace netc::ops {

Arg optional_size(std::string_view name, std::string_view help) {
  return arg::extent(name, help).at_least(0).or_else(0);
}

Arg sides_arg(std::string_view name, std::string_view help) {
  return arg::pair(name, help).at_least(0).at_most(kMaxExtent);
}

Arg dim_arg() {
  return arg::integer("dim", "The axis, other than the batch. -1 is the last.").or_else(-1).positional();
}

Arg eps_arg(double otherwise) {
  return arg::real("eps", "Keeps a normalization's divisor away from zero.").above(0).or_else(otherwise);
}

Arg bias_arg(bool otherwise) { return arg::flag("bias", otherwise, "Whether to add learned biases."); }

Arg dropout_arg() {
  return arg::real("dropout", "Dropout rate in training. No effect here.").at_least(0).below(1).or_else(0);
}

Arg equalized_arg() {
  return arg::flag("equalized", false, "Store unit-variance weights, and divide by sqrt(input width) when running.");
}

Arg spectral_norm_arg() {
  return arg::flag("spectral_norm", false, "Divide the weight by its largest singular value, from stored vectors.");
}

Arg activation_arg() {
  return arg::choice("activation", "gelu gelu_tanh relu silu quick_gelu", "Applied to the hidden layer.");
}

Index size_or(const Args& args, std::string_view name, Index otherwise) {
  return args.integer(name) > 0 ? args.integer(name) : otherwise;
}

int axis_of(const Args& args, std::string_view name) { return static_cast<int>(args.integer(name)); }

int either_rank(const Rule& r) { return r.rank(r.in()) != 0 ? r.rank(r.in()) : r.rank(r.out()); }

void reject_images(Rule& r) {
  r.allow_ranks(r.in(), {2, 3, 5}, "put flatten(), global_avg_pool() or patch_embed() after an image first");
}

void check_dim(Rule& r) {
  if (const int rank = r.rank(r.in()); rank != 0) (void)r.axis_argument("dim", rank);
}

void settle_shape(Rule& r) {
  Shape shape;
  for (int axis = 1; axis < r.rank(r.out()); ++axis) {
    const auto extent = r.known(r.out()[axis]);
    if (!extent) return;
    shape.push_back(*extent);
  }
  if (!shape.empty()) r.settle("shape", shape);
}

}  // namespace netc::ops
