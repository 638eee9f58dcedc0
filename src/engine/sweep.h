#pragma once

// Loops over several views of one shape at once, as few and as long as their strides allow.

#include <algorithm>
#include <array>
#include <vector>

#include "engine/view.h"

namespace netc::engine {

constexpr size_t kMostLoops = 10;
constexpr size_t kMostViews = 8;
using Offsets = std::array<Index, kMostViews>;  ///< One for each view.

struct Loop {
  Index count = 1;
  Offsets strides{};
};

/// A loop for each axis in `order`, without those of extent 1, and with neighbours merged where every view allows.
std::vector<Loop> merge_loops(const std::vector<View>& views, const Order& order);

/// Removes a loop and returns it. Past either end there is a loop of one turn.
Loop take_loop(std::vector<Loop>& loops, Index position);
inline Loop take_innermost(std::vector<Loop>& loops) { return take_loop(loops, std::ssize(loops) - 1); }

/// Cuts loops into blocks of two dimensions, for a kernel, and groups the blocks into tasks, for threads.
class Sweep {
 public:
  struct Cut {
    Loop loop;
    Index most;  ///< The turns in one block.

    [[nodiscard]] Index size_at(Index turn) const { return std::min(most, loop.count - turn); }
  };

  /// A task has about `grain` turns in all.
  Sweep(const std::vector<Loop>& outer, const Cut& rows, const Cut& columns, Index grain);

  [[nodiscard]] Index tasks() const { return ceil_div(blocks_, blocks_per_task_); }
  [[nodiscard]] const Offsets& row_strides() const { return cuts_[kRows].loop.strides; }
  [[nodiscard]] const Offsets& column_strides() const { return cuts_[kColumns].loop.strides; }

  /// Calls `body(offsets, rows, columns)` for each block of a task.
  template <class Body>
  void run(Index task, Body body) const {
    const Index first = task * blocks_per_task_;
    Cursor cursor = seek(first);
    for (Index left = std::min(blocks_per_task_, blocks_ - first); left > 0; --left) {
      body(cursor.offsets, cuts_[kRows].size_at(cursor.turns[kRows]), cuts_[kColumns].size_at(cursor.turns[kColumns]));
      if (left > 1) advance(cursor);
    }
  }

 private:
  enum : std::uint8_t { kColumns, kRows };
  struct Cursor {
    Offsets offsets{};
    std::array<Index, kMostLoops> turns{};  // The first turn of the block, in each loop.
  };
  [[nodiscard]] Cursor seek(Index block) const;
  void advance(Cursor& cursor) const;
  void move(Cursor& cursor, size_t loop, Index turns) const;

  std::vector<Cut> cuts_;  // Innermost first. Those after the rows take one turn at a time.
  Index blocks_ = 1;
  Index blocks_per_task_ = 1;
};

inline bool nearly_fills(Index count, Index lanes) { return 8 * count >= 7 * round_up(count, lanes); }

/// The size of the fewest equal parts of `count` that are at most `most`, rounded up to a multiple of `unit`.
inline Index even_share(Index count, Index most, Index unit = 1) {
  return round_up(ceil_div(count, ceil_div(count, std::max<Index>(most, 1))), unit);
}

}  // namespace netc::engine
