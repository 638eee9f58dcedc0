#pragma once

// The weights and inputs that tools/oracles/noise.py makes from the same labels.

#include <cmath>
#include <string_view>

#include "program/array.h"

namespace netc {

inline Array noise(std::string_view label, const Shape& shape) {
  constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;
  std::uint64_t counter = 0;
  for (const char byte : label) counter = counter * 1000003 + static_cast<unsigned char>(byte);
  Array array{shape, std::vector<double>(element_count(shape))};
  for (double& value : array.values) {
    const std::uint64_t bits = counter++ * kGolden;
    value = static_cast<double>((bits ^ bits >> 32) * kGolden >> 40) * 0x1p-23 - 1;
  }
  return array;
}

inline Tensor weight_values(std::string_view label, const Shape& shape, DType dtype) {
  Array array = noise(label, shape);
  const double gain = shape.size() > 1 ? 2 / std::sqrt(element_count({shape.begin() + 1, shape.end()})) : 1;
  for (double& value : array.values) value = label.ends_with("running_var") ? 1 + value / 2 : value * gain;
  return to_tensor(array, dtype);
}

inline Tensor input_values(std::string_view label, const Shape& shape, DType dtype) {
  constexpr int kVocabulary = 5;
  Array array = noise(label, shape);
  for (double& value : array.values) {
    if (dtype == DType::Bool) {
      value = value > 0 ? 1 : 0;
    } else {
      value = is_float(dtype) ? 2 * value : std::floor((value + 1) / 2 * kVocabulary);
    }
  }
  return to_tensor(array, dtype);
}

}  // namespace netc
