// Pooling and resizing are separable: each output row and each output column has a short list of weighted sources.

#include "engine/steps/resample.h"

#include <cmath>

#include "engine/sweep.h"
#include "kernels/cubic.h"

namespace netc::engine {
namespace {

using kernels::WeightedPixel;

/// Output o has the sources from starts[o] to starts[o + 1].
struct Sources {
  std::vector<WeightedPixel> list;
  std::vector<Index> starts{0};

  template <class Add>
  Sources(Index outputs, Add add) {
    for (Index o = 0; o < outputs; ++o) {
      add(o, list);
      starts.push_back(std::ssize(list));
    }
  }
  [[nodiscard]] Index outputs() const { return std::ssize(starts) - 1; }
  static Sources unchanged(Index extent) {
    return {extent, [](Index o, std::vector<WeightedPixel>& sources) { sources.push_back({o, 1}); }};
  }
};

/// Blends along the axes `down` and `across`. The kernel's lanes are whatever lies innermost, which is neither.
View blend(Planner& planner, const View& x, const Order& order, int down, Sources rows, int across, Sources columns,
           bool maximum) {
  Shape shape = x.shape;
  shape[down] = rows.outputs();
  shape[across] = columns.outputs();
  View out = planner.allocate(shape, order);
  for (WeightedPixel& source : rows.list) source.offset *= x.strides[down];
  for (WeightedPixel& source : columns.list) source.offset *= x.strides[across];

  enum : std::uint8_t { kIn, kOut };
  const auto one_pixel = [&](const View& view) { return view.sliced(down, 0, 1).sliced(across, 0, 1); };
  std::vector<Loop> loops = merge_loops({one_pixel(x), one_pixel(out)}, order);
  const bool has_run = !loops.empty() && loops.back().strides[kIn] == 1 && loops.back().strides[kOut] == 1;
  const Index length = has_run ? take_innermost(loops).count : 1;
  // The last offset counts rows, so that a block knows its own.
  constexpr size_t kRow = 2;
  const Loop row_loop{rows.outputs(), {0, out.strides[down], 1}};
  const Index row_cycles =
      ceil_div(length, kernels::kMostLanes) * std::ssize(columns.list) * std::ssize(rows.list) / rows.outputs();
  const Index share = even_share(rows.outputs(), kTaskCycles / row_cycles);
  const Sweep sweep(loops, {row_loop, share}, {{}, 1}, kTaskCycles / row_cycles);
  planner.add({.kind = maximum ? "max pool" : "resample",
               .reads = {x},
               .writes = {out},
               .tasks = sweep.tasks(),
               .run = [=, &kernels = planner.kernels(), in = Place(x), to = Place(out), step = out.strides[across]](
                          const TaskMemory& memory, Index task) {
                 sweep.run(task, [&](const Offsets& at, Index count, Index) {
                   for (Index i = 0; i < count; ++i) {
                     const Index* const row = &rows.starts[at[kRow] + i];
                     kernels.resample({.in = memory.at(in, at[kIn]),
                                       .vertical = &rows.list[row[0]],
                                       .vertical_count = row[1] - row[0],
                                       .horizontal = columns.list.data(),
                                       .starts = columns.starts.data(),
                                       .width = columns.outputs(),
                                       .length = length,
                                       .out = memory.at(to, at[kOut] + i * row_loop.strides[kOut]),
                                       .out_stride = step,
                                       .maximum = maximum});
                   }
                 });
               }});
  return out;
}

View resample(Planner& planner, const View& x, const Sources& rows, const Sources& columns, bool maximum) {
  const Order order = x.order();
  const auto innermost = std::find_if(order.rbegin(), order.rend(), [&](int axis) { return x.shape[axis] > 1; });
  const bool planar = innermost == order.rend() || *innermost >= kHeight;
  if (!planar) return blend(planner, planner.in_lanes(x, order), order, kHeight, rows, kWidth, columns, maximum);
  if (2 * x.shape[kChannels] >= planner.kernels().lanes || x.shape[kWidth] < planner.kernels().lanes) {
    const Order moved = lanes_along(x.shape[kBatch] > x.shape[kChannels] ? kBatch : kChannels, 4);
    return blend(planner, planner.dense(x, moved), moved, kHeight, rows, kWidth, columns, maximum);
  }
  // Few channels: blend the rows with the width in the lanes, and the columns with the height there. The smaller
  // image is the one to transpose.
  const auto along = [&](const View& image, int axis, const Sources& sources) {
    const Order moved = axis == kHeight ? row_major(4) : Order{kBatch, kChannels, kWidth, kHeight};
    return blend(planner, planner.in_lanes(image, moved), moved, kChannels, Sources::unchanged(x.shape[kChannels]),
                 axis, sources, maximum);
  };
  if (rows.outputs() <= x.shape[kHeight]) return along(along(x, kHeight, rows), kWidth, columns);
  return along(along(x, kWidth, columns), kHeight, rows);
}

Sources pool_sources(const prim::Pool& pool, size_t axis, Index in, Index out) {
  return {out, [&](Index o, std::vector<WeightedPixel>& list) {
            const bool adaptive = pool.kind == prim::Pool::Adaptive;
            const Index start = adaptive ? o * in / out : o * pool.stride[axis] - pool.padding[axis];
            const Index end = std::min(in, adaptive ? ceil_div((o + 1) * in, out) : start + pool.window[axis]);
            const Index first = std::max<Index>(start, 0);
            const Index divisor = pool.kind == prim::Pool::Average ? pool.window[axis] : end - first;
            for (Index i = first; i < end; ++i) list.push_back({i, 1 / static_cast<float>(divisor)});
          }};
}

Sources resize_sources(const prim::Sample& sample, Index in, Index out) {
  const double ratio = sample.align_corners
                           ? static_cast<double>(in - 1) / static_cast<double>(std::max<Index>(out - 1, 1))
                           : static_cast<double>(in) / static_cast<double>(out);
  return {out, [&](Index o, std::vector<WeightedPixel>& list) {
            if (sample.mode == prim::Sample::Nearest) return list.push_back({o * in / out, 1});
            const bool cubic = sample.mode == prim::Sample::Bicubic;
            const double shift = sample.align_corners ? 0 : .5;
            double at = (static_cast<double>(o) + shift) * ratio - shift;
            if (!cubic) at = std::max(at, 0.0);
            const auto base = static_cast<Index>(std::floor(at));
            for (Index tap = cubic ? -1 : 0; tap <= (cubic ? 2 : 1); ++tap) {
              const double distance = std::abs(at - static_cast<double>(base + tap));
              const double weight = !cubic                 ? 1 - distance
                                    : tap == 0 || tap == 1 ? kernels::cubic_near(distance)
                                                           : kernels::cubic_far(distance);
              list.push_back({std::clamp<Index>(base + tap, 0, in - 1), static_cast<float>(weight)});
            }
          }};
}

}  // namespace

View emit_pool(Planner& planner, const prim::Pool& pool, const View& x, const Shape& result) {
  return resample(planner, x, pool_sources(pool, 0, x.shape[kHeight], result[kHeight]),
                  pool_sources(pool, 1, x.shape[kWidth], result[kWidth]), pool.kind == prim::Pool::Max);
}

View emit_resize(Planner& planner, const prim::Sample& sample, const View& x, const Shape& result) {
  return resample(planner, x, resize_sources(sample, x.shape[kHeight], result[kHeight]),
                  resize_sources(sample, x.shape[kWidth], result[kWidth]), false);
}

}  // namespace netc::engine
