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
  // A run takes in one axis after another, from the inside, until it is long enough or would need a large copy.
  size_t axes = 0;
  Index run = 1;
  while (axes < order.size() && run < kLongRun) {
    const auto is_cheap = [&](const View& view) {
      return reads_as_run(view, order, axes + 1) || spread(view, order, axes + 1).size() * 8 <= whole.size();
    };
    if (run > 1 && !std::ranges::all_of(operands, is_cheap)) break;
    ++axes;
    run *= whole.shape[order[order.size() - axes]];
  }
  for (View& view : operands) {
    if (!reads_as_run(view, order, axes)) view = planner.copied(spread(view, order, axes), order).broadcast(view.shape);
  }
}

/// Joins the two stages of a norm into one pass, where the loops allow it.
void join_norm_stages(std::vector<Stage>& stages, const Loop& rows, const Loop& run) {
  const auto repeats = [&](int operand) { return run.strides[operand] == 0; };
  const auto are_coefficients = [&](const Stage& stage) {
    const int first = stage.arguments[1];
    const int second = stage.arguments[2];
    if (first == Stage::kPrevious || repeats(first) != repeats(second)) return false;
    return repeats(first) || (rows.strides[first] == 0 && rows.strides[second] == 0);
  };
  constexpr Index kLeastRows = 4;  // That pass walks down the columns.
  if (stages.size() < 2 || stages[0].kind != Stage::Standardize || stages[1].kind != Stage::MultiplyAdd ||
      rows.count < kLeastRows || repeats(stages[0].arguments[0]) || !are_coefficients(stages[0]) ||
      !are_coefficients(stages[1])) {
    return;
  }
  stages[0].kind = Stage::StandardizeAffine;
  stages[0].arguments[3] = stages[1].arguments[1];
  stages[0].arguments[4] = stages[1].arguments[2];
  stages.erase(stages.begin() + 1);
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
  if (!stages_.empty() && stages_.back().kind == Stage::Apply) {
    Stage& last = stages_.back();
    if (last.function == Function::Multiply && map.function == Function::Add) last.kind = Stage::MultiplyAdd;
    if (last.function == Function::Subtract && map.function == Function::Multiply) last.kind = Stage::Standardize;
    if (last.kind != Stage::Apply) {
      last.arguments[2] = arguments[0];
      return *this;
    }
  }
  arguments.insert(arguments.begin() + static_cast<Index>(position), stages_.empty() ? 0 : Stage::kPrevious);
  stages_.push_back(as_stage(map));
  std::ranges::copy(arguments, stages_.back().arguments);
  return *this;
}

Order Chain::order() const { return std::ranges::max_element(operands_, {}, &View::distinct_elements)->order(); }

View Chain::emit(Planner& planner) const {
  if (stages_.empty()) return operands_[0];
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
  std::vector<Stage> stages = stages_;
  join_norm_stages(stages, rows, run);
  const Index grain = 2 * kTaskCycles;
  const Index length = even_share(run.count, grain, kLongRun);
  const Sweep sweep(loops, {rows, even_share(rows.count, grain / std::min(length, run.count))}, {run, length}, grain);
  step.tasks = sweep.tasks();
  step.run = [sweep, &kernels = planner.kernels(), stages, places = step.reads, out = Place(out)](
                 const TaskMemory& memory, Index task) {
    sweep.run(task, [&](const Offsets& at, Index row_count, Index run_length) {
      std::array<kernels::MapOperand, kMostViews> operands;
      const size_t count = places.size();
      for (size_t i = 0; i < count; ++i) {
        operands[i] = {memory.at(places[i]) + at[i], sweep.row_strides()[i], sweep.column_strides()[i] == 0};
      }
      kernels.map({.operands = operands.data(),
                   .stages = stages.data(),
                   .stage_count = std::ssize(stages),
                   .out = memory.at(out, at[count]),
                   .out_stride = sweep.row_strides()[count],
                   .rows = row_count,
                   .length = run_length});
    });
  };
  planner.add(std::move(step));
  return out;
}

}  // namespace netc::engine
