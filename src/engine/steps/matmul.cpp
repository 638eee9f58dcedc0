#include "engine/steps/matmul.h"

#include "engine/lines.h"
#include "engine/sweep.h"

namespace netc::engine {

View emit_matmul(Planner& planner, const View& a, const View& b) {
  const kernels::Kernels& kernels = planner.kernels();
  const int down = a.rank() - 2;
  const int across = a.rank() - 1;
  const Order order = row_major(a.shape.size());
  const View left = planner.in_lanes(a, order);
  const View right = planner.in_whole_vectors(b, order);
  Shape shape = a.shape;
  shape[across] = b.shape[across];
  View out = planner.allocate(shape);

  enum : std::uint8_t { kLeft, kRight, kOut, kColumn };
  const auto corner = [&](const View& view) { return view.sliced(down, 0, 1).sliced(across, 0, 1); };
  const Index depth = a.shape[across];
  const std::vector<kernels::Line> columns = columns_of(shape[across], kernels.lanes);
  const Index width = even_share(std::ssize(columns), kernels.panel_vectors);
  const std::vector<kernels::Line> rows =
      rows_of(even_share(shape[down], 96, 24), left.strides[down], out.strides[down]);
  const Sweep sweep(
      merge_loops({corner(left), corner(right), corner(out)}, order), {{std::ssize(columns), {0, 0, 0, 1}}, width},
      {{shape[down], {left.strides[down], 0, out.strides[down]}}, std::ssize(rows)}, 2 * kTaskCycles / (depth + 8));
  planner.add({.kind = "matmul",
               .reads = {left, right},
               .writes = {out},
               .tasks = sweep.tasks(),
               .run =
                   [=, &kernels, from = Place(left), by = Place(right), to = Place(out), step = right.strides[down]](
                       const Frame& frame, Index task) {
                     sweep.run(task, [&](const Offsets& at, Index column_count, Index row_count) {
                       const kernels::Tap sum{0, 0, depth};
                       kernels.product(
                           {.scalars = {frame.at(from, at[kLeft]), rows.data(), row_count, 1},
                            .vectors = {frame.at(by, at[kRight]), &columns[at[kColumn]], column_count, step},
                            .panel_width = width,
                            .taps = &sum,
                            .tap_count = 1,
                            .out = frame.at(to, at[kOut])});
                     });
                   },
               .multiplies = true});
  return out;
}

}  // namespace netc::engine
