#include "engine/steps/grid_sample.h"

#include "engine/sweep.h"

namespace netc::engine {

View emit_grid_sample(Planner& planner, const prim::Sample& sample, const View& x, const View& grid) {
  const Order order = lanes_along(kChannels, 4);
  const View image = planner.in_lanes(x, order);
  const bool shared = grid.strides[kBatch] == 0;
  const View points = planner.dense(shared ? grid.sliced(kBatch, 0, 1) : grid).broadcast(grid.shape);
  View out = planner.allocate({x.shape[kBatch], x.shape[kChannels], grid.shape[1], grid.shape[2]}, order);
  const kernels::GridSample geometry{.height = x.shape[kHeight],
                                     .width = x.shape[kWidth],
                                     .row_stride = image.strides[kHeight],
                                     .pixel_stride = image.strides[kWidth],
                                     .length = x.shape[kChannels],
                                     .out_stride = x.shape[kChannels],
                                     .taps = 1 << sample.mode,
                                     .outside = static_cast<kernels::GridSample::Outside>(sample.outside),
                                     .align_corners = sample.align_corners};
  enum : std::uint8_t { kIn, kGrid, kOut };
  const Loop images{x.shape[kBatch], {image.strides[kBatch], points.strides[kBatch], out.strides[kBatch]}};
  const Loop pixels{grid.shape[1] * grid.shape[2], {0, 2, geometry.length}};
  const Index grain = kTaskCycles / (8 * ceil_div(geometry.length, kernels::kMostLanes)) + 1;
  const Sweep sweep({images}, {{}, 1}, {pixels, even_share(pixels.count, grain, kernels::kMostLanes)}, grain);
  planner.add({.kind = "grid sample",
               .reads = {image, points},
               .writes = {out},
               .tasks = sweep.tasks(),
               .run = [=, &kernels = planner.kernels(), in = Place(image), at_grid = Place(points), to = Place(out)](
                          const TaskMemory& memory, Index task) {
                 sweep.run(task, [&](const Offsets& at, Index, Index count) {
                   kernels::GridSample part = geometry;
                   part.in = memory.at(in) + at[kIn];
                   part.grid = memory.at(at_grid) + at[kGrid];
                   part.count = count;
                   part.out = memory.at(to) + at[kOut];
                   kernels.grid_sample(part);
                 });
               }});
  return out;
}

}  // namespace netc::engine
