#include "engine/steps/convert.h"

#include "engine/sweep.h"

namespace netc::engine {

void emit_convert(Planner& planner, const View& from, const View& to) {
  const Index count = from.size();
  const Index share = even_share(count, 4 * kTaskCycles, 64);
  Step step{.kind = "convert", .reads = {from}, .writes = {to}, .tasks = ceil_div(count, share)};
  step.run = [count, share, &kernels = planner.kernels(), from_type = from.dtype, to_type = to.dtype,
              from = Place(from), to = Place(to)](const TaskMemory& memory, Index task) {
    const Index first = task * share;
    kernels.convert(from_type, memory.at<std::byte>(from, first * size_of(from_type)), to_type,
                    memory.at<std::byte>(to, first * size_of(to_type)), std::min(share, count - first));
  };
  planner.add(std::move(step));
}

View converted(Planner& planner, const View& view, DType dtype) {
  if (view.dtype == dtype) return view;
  const Order order = view.order();
  const View source = planner.dense(view, order);
  View result = planner.allocate(view.shape, order, dtype);
  emit_convert(planner, source, result);
  return result;
}

void round_to_bfloat16_pairs(const kernels::Kernels& kernels, const float* from, Index rows, Index length, float* to) {
  if (length % 2 == 0) return kernels.convert(DType::Float32, from, DType::BFloat16, to, rows * length);
  const Index pairs = ceil_div(length, 2);
  for (Index row = 0; row < rows; ++row) {
    to[(row + 1) * pairs - 1] = 0;
    kernels.convert(DType::Float32, from + row * length, DType::BFloat16, to + row * pairs, length);
  }
}

View emit_bfloat16_pairs(Planner& planner, const View& x, int axis) {
  const Order order = lanes_along(axis, x.rank());
  const View source = planner.dense(x, order);
  const Index length = x.shape[axis];
  Shape shape = x.shape;
  const Index pairs = ceil_div(length, 2);
  shape[axis] = pairs;
  View result = planner.allocate(shape, order);
  const Index rows = x.size() / length;
  const Index share = even_share(rows, 4 * kTaskCycles / length);
  planner.add({.kind = "convert",
               .reads = {source},
               .writes = {result},
               .tasks = ceil_div(rows, share),
               .run = [=, &kernels = planner.kernels(), from = Place(source), to = Place(result)](
                          const TaskMemory& memory, Index task) {
                 const Index first = task * share;
                 round_to_bfloat16_pairs(kernels, memory.at(from, first * length), std::min(share, rows - first),
                                         length, memory.at(to, first * pairs));
               }});
  return result;
}

}  // namespace netc::engine
