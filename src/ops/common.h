#pragma once

// Shapes, arguments and rules that several families share.

#include "graph/op_def.h"

namespace netc::ops {

constexpr std::string_view kSequence = "x[B, T, D] -> out[B, T, D]";
constexpr std::string_view kByLastAxis = "x[B, ..., D] -> out[B, ..., D]";

/// A size for which 0, the default, means what `help` says.
Arg optional_size(std::string_view name, std::string_view help);
/// A height and a width, from 0 up.
Arg sides_arg(std::string_view name, std::string_view help);
/// `dim`, which check_dim() checks.
Arg dim_arg();
Arg eps_arg(double otherwise);
Arg bias_arg(bool otherwise);
Arg dropout_arg();
Arg equalized_arg();
Arg spectral_norm_arg();
Arg activation_arg();

/// The value of an optional_size().
Index size_or(const Args& args, std::string_view name, Index otherwise);
/// An integer argument that the rule has accepted as an axis.
int axis_of(const Args& args, std::string_view name);

/// The rank of the input, or else of the result. 0 while neither is known.
int either_rank(const Rule& r);
/// For operators on the last axis, which in an image would be its width.
void reject_images(Rule& r);
/// Checks the argument `dim` against the rank, once that is known.
void check_dim(Rule& r);
/// Gives the argument `shape` the result's extents after the batch, once they are known.
void settle_shape(Rule& r);

}  // namespace netc::ops
