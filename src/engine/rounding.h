#pragma once

#include <vector>

#include "program/program.h"

namespace netc::engine {

/// Winograd's tiles of 7x7 and 8x8 err by up to 2e-5 of a layer's largest output, five times as much as smaller ones.
/// For each instruction: whether the network's results can bear that, and keep within 1e-4 of their own largest.
std::vector<bool> may_round_more(const Program& program, const std::vector<int>& uses);

}  // namespace netc::engine
