#pragma once

// Normalizations, each with the weights and buffers of its PyTorch module.

#include <string_view>

#include "program/builder.h"

namespace netc::ops {

struct NormStyle {
  double eps = 1e-5;
  bool affine = true;
  bool bias = true;
  bool zero_centered = false;  ///< rms_norm scales by 1 + weight.
  bool running = true;         ///< batch_norm uses stored statistics, not the batch's.
};

Value layer_norm(Builder& b, std::string_view name, Value x, const NormStyle& style);
Value rms_norm(Builder& b, std::string_view name, Value x, const NormStyle& style);
Value group_norm(Builder& b, std::string_view name, Value x, Index groups, const NormStyle& style);
Value batch_norm(Builder& b, std::string_view name, Value x, const NormStyle& style);

}  // namespace netc::ops
