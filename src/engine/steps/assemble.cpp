#include "engine/steps/assemble.h"

#include <algorithm>

namespace netc::engine {
namespace {

struct Patch {
  View view;
  Shape corner;  ///< Its place in the whole.
};

View assemble(Planner& planner, std::vector<Patch> patches, const Shape& shape) {
  // The largest sets the layout, and goes first: it brings in the cache lines that narrow ones share with it.
  std::ranges::stable_sort(patches, std::greater{}, [](const Patch& patch) { return patch.view.distinct_elements(); });
  View out = planner.allocate(shape, patches[0].view.order(), patches[0].view.dtype);
  std::vector<Planner::Move> moves;
  for (const auto& [view, corner] : patches) {
    View place = out;
    for (int axis = 0; axis < out.rank(); ++axis) place = place.sliced(axis, corner[axis], view.shape[axis]);
    moves.push_back({view, place});
  }
  planner.assemble(moves, out);
  return out;
}

}  // namespace

View emit_concat(Planner& planner, const std::vector<View>& operands, int axis, const Shape& result) {
  std::vector<Patch> patches;
  Shape corner(result.size());
  for (const View& operand : operands) {
    patches.push_back({operand, corner});
    corner[axis] += operand.shape[axis];
  }
  return assemble(planner, std::move(patches), result);
}

/// From the last axis to the first, each adds margins to all that the later ones have made. A reflection is a slice
/// with a step of -1, and a repeated edge one with a step of 0, so every patch goes straight to its final place.
View emit_pad(Planner& planner, const prim::Pad& pad, const View& x, const Shape& result) {
  const View value = planner.constant(static_cast<float>(pad.value));
  const Index step = pad.mode == prim::Pad::Reflect ? -1 : 0;
  std::vector<Patch> patches{{x, pad.before}};
  Shape covered = x.shape;
  Shape corner = pad.before;
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const std::vector<Patch> inner = patches;
    const auto add_margin = [&](Index start, Index length, Index first_source) {
      if (length == 0) return;
      covered[axis] = length;
      const size_t first = patches.size();
      if (pad.mode == prim::Pad::Constant) {
        patches.push_back({value.broadcast(covered), corner});
      } else {
        for (const Patch& patch : inner) {
          patches.push_back({patch.view.sliced(axis, first_source, length, step), patch.corner});
        }
      }
      for (size_t index = first; index < patches.size(); ++index) patches[index].corner[axis] = start;
    };
    const Index before = pad.before[axis];
    const Index extent = x.shape[axis];
    add_margin(0, before, -step * before);
    add_margin(before + extent, result[axis] - before - extent, extent - 1 + step);
    covered[axis] = result[axis];
    corner[axis] = 0;
  }
  return assemble(planner, std::move(patches), result);
}

View emit_repeat(Planner& planner, const View& x, prim::Pair repeats, const Shape& result) {
  // Each pixel becomes a block of its own, whose axes have no stride.
  View blocks = x;
  for (const int axis : {kWidth, kHeight}) {
    blocks.shape.insert(blocks.shape.begin() + axis + 1, repeats[axis - kHeight]);
    blocks.strides.insert(blocks.strides.begin() + axis + 1, 0);
  }
  return planner.reshape(blocks, result);
}

}  // namespace netc::engine
