#pragma once

// The kernels that have source files of their own, because they are slow to compile. kernels.cpp lists them all.

#include "kernels/kernels.h"

namespace netc::kernels::NETC_ISA {

const float* product(const Product& p);
const float* float16_product(const Product& p);
const float* bfloat16_product(const Product& p);

void winograd_input(const TileRow& t, const float* image, float* transformed);
void winograd_output(const TileRow& t, const float* transformed, const float* bias, const Epilogue& epilogue,
                     float* image);
void add_pixel_norms(const PixelNorms& n);
bool winograd_test(const WinogradTest& t);

}  // namespace netc::kernels::NETC_ISA
