#include "engine/sweep.h"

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

Sweep::Sweep(std::vector<Loop> outer, const Cut& rows, const Cut& columns, Index grain)
    : outer_(std::move(outer)), rows_(rows), columns_(columns) {
  for (const Loop& loop : outer_) blocks_ *= loop.count;
  for (Cut* cut : {&rows_, &columns_}) {
    cut->most = std::min(cut->most, cut->loop.count);
    blocks_ *= ceil_div(cut->loop.count, cut->most);
  }
  blocks_per_task_ = even_share(blocks_, grain / (rows_.most * columns_.most));
}

Sweep::Block Sweep::locate(Index index) const {
  Block block{};
  const auto advance = [&](const Loop& loop, Index step) {
    if (step == loop.count) return step;
    const Index turns = ceil_div(loop.count, step);
    const Index first = index % turns * step;
    index /= turns;
    for (size_t view = 0; view < kMostViews; ++view) block.offsets[view] += first * loop.strides[view];
    return std::min(step, loop.count - first);
  };
  block.columns = advance(columns_.loop, columns_.most);
  block.rows = advance(rows_.loop, rows_.most);
  for (size_t loop = outer_.size(); loop-- > 0;) advance(outer_[loop], 1);
  return block;
}

}  // namespace netc::engine
