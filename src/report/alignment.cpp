// E. W. Myers, "An O(ND) difference algorithm and its variations" (1986), restarted after a fixed number of edits.

#include "report/alignment.h"

#include <algorithm>

namespace netc {
namespace {

constexpr int kEditsPerSearch = 512;

/// The end of a path through the edit graph: how much of each sequence it has used.
struct Reach {
  int left = -1;  ///< Negative if there is no such path.
  int right = -1;
  int matched = 0;  ///< Since its last edit.
  int previous = 0;

  [[nodiscard]] int length() const { return left + right; }
};

class Search {
 public:
  Search(std::span<const int> left, std::span<const int> right) : left_(left), right_(right) {}

  [[nodiscard]] bool is_done(const Reach& reach) const {
    return reach.length() == std::ssize(left_) + std::ssize(right_);
  }

  /// Goes as far as it can from `start`, and appends the matches on the way.
  Reach advance(Reach start, std::vector<std::pair<int, int>>& matches) const {
    // rounds[edits][insertions] is the furthest path with that many of each.
    std::vector<std::vector<Reach>> rounds{{slide({start.left, start.right})}};
    const auto furthest = [&] { return std::ranges::max_element(rounds.back(), {}, &Reach::length); };
    while (!is_done(*furthest()) && rounds.size() <= kEditsPerSearch) rounds.push_back(next_round(rounds.back()));

    const Reach end = *furthest();
    const size_t known = matches.size();
    int index = static_cast<int>(furthest() - rounds.back().begin());
    for (; !rounds.empty(); rounds.pop_back()) {
      const Reach& reach = rounds.back()[index];
      for (int back = 1; back <= reach.matched; ++back) matches.emplace_back(reach.left - back, reach.right - back);
      index = reach.previous;
    }
    std::reverse(matches.begin() + static_cast<std::ptrdiff_t>(known), matches.end());
    return end;
  }

 private:
  [[nodiscard]] Reach slide(Reach reach) const {
    while (reach.left < std::ssize(left_) && reach.right < std::ssize(right_) &&
           left_[reach.left] == right_[reach.right]) {
      reach = {reach.left + 1, reach.right + 1, reach.matched + 1, reach.previous};
    }
    return reach;
  }

  [[nodiscard]] std::vector<Reach> next_round(const std::vector<Reach>& last) const {
    std::vector<Reach> next(last.size() + 1);
    for (int i = 0; i < std::ssize(last); ++i) {
      const Reach& from = last[i];
      if (from.left < 0) continue;
      if (from.left < std::ssize(left_) && from.left >= next[i].left) next[i] = {from.left + 1, from.right, 0, i};
      if (from.right < std::ssize(right_)) next[i + 1] = {from.left, from.right + 1, 0, i};
    }
    for (Reach& reach : next) reach = reach.left < 0 ? reach : slide(reach);
    return next;
  }

  std::span<const int> left_;
  std::span<const int> right_;
};

}  // namespace

std::vector<std::pair<int, int>> common_subsequence(std::span<const int> left, std::span<const int> right) {
  std::vector<std::pair<int, int>> matches;
  const Search search(left, right);
  for (Reach reach{0, 0}; reach.left < std::ssize(left) && reach.right < std::ssize(right);) {
    reach = search.advance(reach, matches);
  }
  return matches;
}

}  // namespace netc
