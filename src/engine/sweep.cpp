#include "engine/sweep.h"

#include <ranges>

namespace netc::engine {

std::vector<Loop> merge_loops(const std::vector<View>& views, const Order& order) {
  std::vector<Loop> loops;
  for (const int axis : order) {
    Loop loop{views[0].shape[axis]};
    if (loop.count == 1) continue;
    bool continues = !loops.empty();
    for (size_t view = 0; view < views.size(); ++view) {
      loop.strides[view] = views[view].strides[axis];
      continues = continues && loops.back().strides[view] == loop.strides[view] * loop.count;
    }
    if (continues) loop.count *= take_innermost(loops).count;
    loops.push_back(loop);
  }
  return loops;
}

Loop take_loop(std::vector<Loop>& loops, Index position) {
  if (position < 0 || position >= std::ssize(loops)) return {};
  const Loop loop = loops[position];
  loops.erase(loops.begin() + position);
  return loop;
}

Sweep::Sweep(const std::vector<Loop>& outer, const Cut& rows, const Cut& columns, Index grain) : cuts_{columns, rows} {
  for (const Loop& loop : std::views::reverse(outer)) cuts_.push_back({loop, 1});
  for (Cut& cut : cuts_) {
    cut.most = std::min(cut.most, cut.loop.count);
    blocks_ *= ceil_div(cut.loop.count, cut.most);
  }
  blocks_per_task_ = even_share(blocks_, grain / (cuts_[kRows].most * cuts_[kColumns].most));
}

void Sweep::move(Cursor& cursor, size_t loop, Index turns) const {
  cursor.turns[loop] += turns;
  for (size_t view = 0; view < kMostViews; ++view) cursor.offsets[view] += turns * cuts_[loop].loop.strides[view];
}

Sweep::Cursor Sweep::seek(Index block) const {
  Cursor cursor;
  for (size_t loop = 0; block > 0; ++loop) {
    const Index blocks = ceil_div(cuts_[loop].loop.count, cuts_[loop].most);
    move(cursor, loop, block % blocks * cuts_[loop].most);
    block /= blocks;
  }
  return cursor;
}

void Sweep::advance(Cursor& cursor) const {
  size_t loop = 0;
  for (; cursor.turns[loop] + cuts_[loop].most >= cuts_[loop].loop.count; ++loop) {
    if (cursor.turns[loop] > 0) move(cursor, loop, -cursor.turns[loop]);
  }
  move(cursor, loop, cuts_[loop].most);
}

}  // namespace netc::engine
