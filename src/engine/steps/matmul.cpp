#include "engine/steps/matmul.h"

#include "engine/matrix.h"
#include "engine/steps/convert.h"
#include "engine/sweep.h"

namespace netc::engine {

View emit_matmul(Planner& planner, const View& a, const View& b, DType dtype) {
  const kernels::Kernels& kernels = planner.kernels();
  const int down = a.rank() - 2;
  const int across = a.rank() - 1;
  const Order order = row_major(a.shape.size());
  // Each element that is rounded must serve enough products to pay for that.
  constexpr Index kLeastForRounding = 64;
  const bool as_bfloat16 = dtype == DType::BFloat16 && kernels.bfloat16_dot_product != nullptr &&
                           std::min(a.shape[down], b.shape[across]) >= kLeastForRounding;
  const View left = as_bfloat16 ? emit_bfloat16_pairs(planner, a, across) : planner.in_lanes(a, order);
  const View right = planner.in_whole_vectors(as_bfloat16 ? emit_bfloat16_pairs(planner, b, down) : b, order);
  const kernels::ProductKernel product = as_bfloat16 ? kernels.bfloat16_dot_product : kernels.product;
  Shape shape = a.shape;
  shape[across] = b.shape[across];
  View out = planner.allocate(shape);

  enum : std::uint8_t { kLeft, kRight, kOut, kColumn };
  const auto corner = [&](const View& view) { return view.sliced(down, 0, 1).sliced(across, 0, 1); };
  const Index depth = left.shape[across];
  const std::vector<kernels::Line> columns = columns_of(shape[across], kernels.lanes);
  const Index width = even_share(std::ssize(columns), kernels.panel_vectors);
  const std::vector<kernels::Line> rows =
      rows_of(even_share(shape[down], 96, 24), left.strides[down], out.strides[down]);
  const Sweep sweep(
      merge_loops({corner(left), corner(right), corner(out)}, order), {{std::ssize(columns), {0, 0, 0, 1}}, width},
      {{shape[down], {left.strides[down], 0, out.strides[down]}}, std::ssize(rows)}, 2 * kTaskCycles / (depth + 8));
  planner.add({.kind = as_bfloat16 ? "matmul, bfloat16 dot" : "matmul",
               .reads = {left, right},
               .writes = {out},
               .tasks = sweep.tasks(),
               .run =
                   [=, from = Place(left), by = Place(right), to = Place(out), step = right.strides[down]](
                       const TaskMemory& memory, Index task) {
                     sweep.run(task, [&](const Offsets& at, Index column_count, Index row_count) {
                       const kernels::Tap sum{0, 0, depth};
                       product({.scalars = {memory.at(from, at[kLeft]), rows.data(), row_count, 1},
                                .vectors = {memory.at(by, at[kRight]), &columns[at[kColumn]], column_count, step},
                                .panel_width = width,
                                .taps = &sum,
                                .tap_count = 1,
                                .out = memory.at(to, at[kOut])});
                     });
                   },
               .multiplies = true});
  return out;
}

}  // namespace netc::engine
