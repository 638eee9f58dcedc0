#include "engine/steps/elementwise.h"

#include <algorithm>

#include "engine/sweep.h"

namespace netc::engine {
namespace {

using kernels::Stage;

constexpr Index kLongRun = 128;  // Shorter runs spend their time starting and stopping.

/// Whether the kernel can read the innermost `count` axes as one run: of adjacent floats, or of one float.
bool reads_as_run(const View& view, const Order& order, size_t count) {
  return view.is_dense(order, count) ||
         std::all_of(order.end() - static_cast<Index>(count), order.end(),
                     [&](int axis) { return view.shape[axis] == 1 || view.strides[axis] == 0; });
}

/// The part of a view to copy, so that its innermost `count` axes become adjacent floats.
View spread(View view, const Order& order, size_t count) {
  for (size_t position = 0; position < order.size() - count; ++position) {
    if (view.strides[order[position]] == 0) view.shape[order[position]] = 1;
  }
  return view;
}

/// Copies the operands that the kernel could not read, and small ones that would cut its runs short.
void conform(Planner& planner, std::vector<View>& operands, const Order& order) {
  const View whole = operands[0];
  size_t count = 0;
  for (Index run = 1; count < order.size() && run < kLongRun; run *= whole.shape[order[order.size() - ++count]]) {
    const auto cheap = [&](const View& view) {
      return reads_as_run(view, order, count + 1) || spread(view, order, count + 1).size() * 8 <= whole.size();
    };
    if (run > 1 && !std::ranges::all_of(operands, cheap)) break;
  }
  for (View& view : operands) {
    if (!reads_as_run(view, order, count)) {
      view = planner.copied(spread(view, order, count), order).broadcast(view.shape);
    }
  }
}

/// The operand's buffer, if each of its elements is read only where the same element of `out` is written.
int overwritable(const std::vector<View>& operands, const View& out) {
  for (const View& operand : operands) {
    const auto harmless = [&](const View& other) {
      return other.buffer != operand.buffer || (other.offset == 0 && other.has_layout_of(out));
    };
    if (std::ranges::all_of(operands, harmless)) return operand.buffer;
  }
  return -1;
}

}  // namespace

bool Chain::has_room() const { return operands_.size() + 3 <= kMostViews; }

Chain& Chain::then(const prim::Map& map, const std::vector<View>& others, size_t position) {
  std::vector<int> arguments;
  for (const View& other : others) {
    arguments.push_back(static_cast<int>(operands_.size()));
    operands_.push_back(other.broadcast(shape_));
  }
  if (!stages_.empty() && stages_.back().z == Stage::kAbsent) {
    const Function last = stages_.back().function;
    if ((last == Function::Multiply && map.function == Function::Add) ||
        (last == Function::Subtract && map.function == Function::Multiply)) {
      stages_.back().z = arguments[0];
      return *this;
    }
  }
  arguments.insert(arguments.begin() + static_cast<Index>(position), stages_.empty() ? 0 : Stage::kPrevious);
  arguments.resize(3, Stage::kAbsent);
  Stage& stage = stages_.emplace_back(as_stage(map));
  stage.x = arguments[0];
  stage.y = arguments[1];
  stage.z = arguments[2];
  return *this;
}

Order Chain::order() const { return std::ranges::max_element(operands_, {}, &View::distinct_elements)->order(); }

View Chain::emit(Planner& planner) const {
  std::vector<View> views = operands_;
  const Order order = this->order();
  conform(planner, views, order);
  View out = planner.allocate(shape_, order);
  Step step{.kind = "map", .reads = {views.begin(), views.end()}, .writes = {out}};
  step.overwrites = overwritable(views, out);

  views.push_back(out);
  std::vector<Loop> loops = merge_loops(views, order);
  const Loop run = take_innermost(loops);
  const Loop rows = take_innermost(loops);
  const Index grain = 2 * kTaskCycles;
  const Index length = even_share(run.count, grain, kLongRun);
  const Sweep sweep(loops, {rows, even_share(rows.count, grain / std::min(length, run.count))}, {run, length}, grain);
  step.tasks = sweep.tasks();
  step.run = [sweep, &kernels = planner.kernels(), stages = stages_, places = step.reads, out = Place(out)](
                 const Frame& frame, Index task) {
    sweep.run(task, [&](const Offsets& at, Index row_count, Index run_length) {
      std::array<kernels::Operand, kMostViews> operands;
      const size_t count = places.size();
      for (size_t i = 0; i < count; ++i) {
        operands[i] = {frame.at(places[i]) + at[i], sweep.row_strides()[i], sweep.column_strides()[i] == 0};
      }
      kernels.map({operands.data(), stages.data(), std::ssize(stages), frame.at(out) + at[count],
                   sweep.row_strides()[count], row_count, run_length});
    });
  };
  planner.add(std::move(step));
  return out;
}

}  // namespace netc::engine
