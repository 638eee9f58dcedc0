#include "report/alignment.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "catch.h"

namespace netc {
namespace {

size_t longest_by_table(const std::vector<int>& left, const std::vector<int>& right) {
  std::vector table(left.size() + 1, std::vector<size_t>(right.size() + 1));
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = 0; j < right.size(); ++j) {
      table[i + 1][j + 1] = left[i] == right[j] ? table[i][j] + 1 : std::max(table[i][j + 1], table[i + 1][j]);
    }
  }
  return table.back().back();
}

/// Its length, once it is seen to be a common subsequence.
size_t aligned(const std::vector<int>& left, const std::vector<int>& right) {
  const auto matches = common_subsequence(left, right);
  std::pair last{-1, -1};
  for (const auto& [i, j] : matches) {
    if (i <= last.first || j <= last.second || left.at(i) != right.at(j)) FAIL("a false match at " << i << ", " << j);
    last = {i, j};
  }
  return matches.size();
}

TEST_CASE("an alignment is a longest common subsequence") {
  std::mt19937 random(1);
  const auto draw = [&] {
    std::vector<int> values(random() % 25);
    for (int& value : values) value = static_cast<int>(random() % 4);
    return values;
  };
  for (int trial = 0; trial < 1000; ++trial) {
    const std::vector<int> left = draw();
    const std::vector<int> right = draw();
    CAPTURE(left, right);
    REQUIRE(aligned(left, right) == longest_by_table(left, right));
  }
}

TEST_CASE("an alignment goes on past many edits") {
  std::vector<int> left(6000);
  std::iota(left.begin(), left.end(), 0);
  std::vector<int> right = left;
  for (size_t i = 0; i < right.size(); i += 3) right[i] = -1;
  CHECK(aligned(left, right) == 4000);
  CHECK(aligned(left, std::vector(2000, -1)) == 0);
}

}  // namespace
}  // namespace netc
