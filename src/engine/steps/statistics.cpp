#include "engine/steps/statistics.h"

#include <algorithm>
#include <limits>

#include "engine/sweep.h"

namespace netc::engine {
namespace {

using Kind = kernels::Reduce::Kind;
using Axes = std::vector<int>;

struct Statistic {
  View value;
  std::vector<View> variances;  // Of Moments: terms to add up.
};

/// The most elements of `axes` that one loop can walk.
Axes longest_run(const View& x, const Axes& axes) {
  Axes best;
  Axes run;
  Index best_count = 1;
  Index count = 1;
  for (const int axis : x.order()) {
    if (x.shape[axis] == 1) continue;
    const bool reduced = std::ranges::count(axes, axis) > 0;
    if (!reduced || run.empty() || x.strides[run.back()] != x.strides[axis] * x.shape[axis]) {
      run.clear();
      count = 1;
    }
    if (!reduced) continue;
    run.push_back(axis);
    count *= x.shape[axis];
    if (count > best_count) {
      best = run;
      best_count = count;
    }
  }
  return best;
}

/// One pass of the kernel. `x` has its innermost axis in the lanes.
Statistic reduce_run(Planner& planner, Kind kind, const View& x, const Axes& run, bool averages) {
  Shape shape = x.shape;
  for (const int axis : run) shape[axis] = 1;
  const Order order = x.order();
  Statistic out{planner.allocate(shape, order)};
  if (kind == Kind::Moments) out.variances.push_back(planner.allocate(shape, order));
  const View second = kind == Kind::Moments ? out.variances[0] : out.value;

  enum : std::uint8_t { kIn, kOut };
  std::vector<Loop> loops = merge_loops({x, out.value.broadcast(x.shape)}, order);
  const bool along_rows = !loops.empty() && loops.back().strides[kOut] == 0;
  const Loop reduced = take_loop(
      loops, std::ranges::find_if(loops, [](const Loop& loop) { return loop.strides[kOut] == 0; }) - loops.begin());
  const Loop kept = take_innermost(loops);
  const Index grain = 4 * kTaskCycles;
  const Index share = even_share(kept.count, grain / reduced.count, along_rows ? 1 : 4 * kernels::kMostLanes);
  const Sweep sweep(loops, {reduced, reduced.count}, {kept, share}, grain);
  const float scale = averages ? 1 / static_cast<float>(reduced.count) : 1;
  planner.add({.kind = "reduce",
               .reads = {x},
               .writes = {out.value, second},
               .tasks = sweep.tasks(),
               .run = [=, &kernels = planner.kernels(), in = Place(x), value = Place(out.value),
                       variance = Place(second)](const TaskMemory& memory, Index task) {
                 sweep.run(task, [&](const Offsets& at, Index terms, Index results) {
                   kernels.reduce({.kind = kind,
                                   .along_rows = along_rows,
                                   .in = memory.at(in, at[kIn]),
                                   .in_stride = (along_rows ? kept : reduced).strides[kIn],
                                   .rows = along_rows ? results : terms,
                                   .length = along_rows ? terms : results,
                                   .scale = scale,
                                   .out = memory.at(value, at[kOut]),
                                   .variance = memory.at(variance, at[kOut]),
                                   .out_stride = kept.strides[kOut]});
                 });
               }});
  return out;
}

/// Axes that one loop cannot walk take a pass each, the longest first.
Statistic reduce(Planner& planner, Kind kind, View x, const Axes& axes, bool averages) {
  const std::vector<Loop> loops = merge_loops({x}, x.order());
  if (!loops.empty() && loops.back().strides[0] != 1) x = planner.copied(x, x.order());
  Statistic first = reduce_run(planner, kind, x, longest_run(x, axes), averages);
  if (longest_run(first.value, axes).empty()) return first;
  Statistic rest = reduce(planner, kind == Kind::Squares ? Kind::Sum : kind, first.value, axes, averages);
  if (kind == Kind::Moments) {  // The variance of the means, plus the mean of the variances.
    rest.variances.push_back(reduce(planner, Kind::Sum, first.variances[0], axes, true).value);
  }
  return rest;
}

View emit_argmax(Planner& planner, const View& ids, int axis) {
  Shape shape = ids.shape;
  const Index extent = shape[axis];
  shape[axis] = 1;
  const Index step = ids.strides[axis];
  const Index count = element_count(shape);
  const Index share = even_share(count, kTaskCycles / extent);
  View out = planner.allocate(shape, DType::Int64);
  planner.add({.kind = "argmax",
               .reads = {ids},
               .writes = {out},
               .tasks = ceil_div(count, share),
               .run = [=, in = Place(ids), to = Place(out)](const TaskMemory& memory, Index task) {
                 for (Index i = task * share; i < std::min(count, (task + 1) * share); ++i) {
                   const Index* const line = memory.at<Index>(in, i / step * step * extent + i % step);
                   Index best = 0;
                   for (Index j = 1; j < extent; ++j) {
                     if (line[j * step] > line[best * step]) best = j;
                   }
                   *memory.at<Index>(to, i) = best;
                 }
               }});
  return out;
}

/// A statistic of each group, as one of each channel.
View per_channel(Planner& planner, const View& statistic, const View& x, int axis) {
  Shape shape = statistic.shape;
  const Index groups = shape[axis];
  shape.erase(shape.begin() + axis);
  shape[axis] = x.shape[axis];
  if (groups == shape[axis]) return statistic.reshaped(shape).value();
  View out = planner.allocate(shape, x.order());
  const View grouped = out.split(axis, groups);
  planner.copy(statistic.broadcast(grouped.shape), grouped);
  return out;
}

}  // namespace

View emit_reduce(Planner& planner, const prim::Reduce& how, const View& x) {
  if (how.kind == prim::Reduce::ArgMax) return emit_argmax(planner, planner.dense(x), how.axes[0]);
  const Kind kind = how.kind == prim::Reduce::Max ? Kind::Max : Kind::Sum;
  return reduce(planner, kind, x, how.axes, how.kind == prim::Reduce::Mean).value;
}

Chain emit_normalize(Planner& planner, const prim::Normalize& normalize, const View& x) {
  const bool has_groups = normalize.groups > 1;
  Axes axes = normalize.axes;
  for (int& axis : axes) axis += has_groups ? 1 : 0;
  const auto measure = [&](Kind kind, const View& of, bool averages) {
    return reduce(planner, kind, has_groups ? of.split(normalize.axes[0], normalize.groups) : of, axes, averages);
  };
  const auto spread = [&](const View& statistic) {
    return has_groups ? per_channel(planner, statistic, x, normalize.axes[0]) : statistic;
  };
  const auto reciprocal = [&](Chain chain) {
    return spread(chain.then({Function::Divide}, {planner.constant(1.F)}, 1).emit(planner));
  };
  const auto inverse_root = [&](const std::vector<View>& terms) {
    Chain sum(terms[0]);
    for (size_t i = 1; i < terms.size(); ++i) sum.then(Function::Add, terms[i]);
    const View eps = planner.constant(static_cast<float>(normalize.eps));
    return reciprocal(sum.then(Function::Add, eps).then({Function::Sqrt}));
  };

  switch (normalize.kind) {
    case prim::Normalize::Standard: {
      const Statistic moments = measure(Kind::Moments, x, true);
      const View mean = spread(moments.value);
      return Chain(x).then(Function::Subtract, mean).then(Function::Multiply, inverse_root(moments.variances));
    }
    case prim::Normalize::Rms:
      return Chain(x).then(Function::Multiply, inverse_root({measure(Kind::Squares, x, true).value}));
    case prim::Normalize::L2: {
      const prim::Map at_least_eps{Function::Clamp, normalize.eps, std::numeric_limits<double>::infinity()};
      const View norm =
          Chain(measure(Kind::Squares, x, false).value).then({Function::Sqrt}).then(at_least_eps).emit(planner);
      return Chain(x).then(Function::Divide, spread(norm));
    }
    case prim::Normalize::Softmax: break;
  }
  const View top = spread(measure(Kind::Max, x, false).value);
  const View powers = Chain(x).then(Function::Subtract, top).then({Function::Exp}).emit(planner);
  return Chain(powers).then(Function::Multiply, reciprocal(Chain(measure(Kind::Sum, powers, false).value)));
}

}  // namespace netc::engine
