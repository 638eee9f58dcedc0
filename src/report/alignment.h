#pragma once

#include <span>
#include <utility>
#include <vector>

namespace netc {

/// The positions, rising, at which a longest common subsequence stands in each sequence. Where they differ in more than
/// a few hundred places it may be a little short of the longest, so that the time stays linear.
std::vector<std::pair<int, int>> common_subsequence(std::span<const int> left, std::span<const int> right);

}  // namespace netc
