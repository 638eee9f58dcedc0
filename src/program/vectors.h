#pragma once

// Arithmetic for fresh weights. The order of every sum is fixed, so that a seed gives the same bits everywhere.

#include <span>

namespace netc {

float dot(std::span<const float> a, std::span<const float> b);
void add_scaled(double scale, std::span<const float> source, std::span<float> target);
void make_unit(std::span<float> vector);

}  // namespace netc
