#include "engine/planner.h"

#include <utility>

#include "engine/copy.h"

namespace netc::engine {
namespace {

Index bytes_for(const Shape& shape, DType dtype) { return checked_multiply(element_count(shape), size_of(dtype)); }

}  // namespace

View Planner::add_buffer(Buffer buffer, const Shape& shape, const Order& order, DType dtype) {
  View view = dense_layout(shape, order);
  view.buffer = static_cast<int>(plan_.buffers.size());
  view.dtype = dtype;
  plan_.buffers.push_back(buffer);
  return view;
}

View Planner::allocate(const Shape& shape, const Order& order, DType dtype) {
  return add_buffer({.bytes = bytes_for(shape, dtype)}, shape, order, dtype);
}

View Planner::port(Buffer::Home home, int index, const Shape& shape, DType dtype) {
  return add_buffer({.home = home, .place = index}, shape, row_major(shape.size()), dtype);
}

bool Planner::adopt_as_output(const View& view, int index) {
  Buffer& buffer = plan_.buffers[view.buffer];
  if (buffer.home != Buffer::Arena || buffer.overread || view.offset != 0 ||
      buffer.bytes != bytes_for(view.shape, view.dtype) || !view.is_dense(row_major(view.shape.size()))) {
    return false;
  }
  buffer = {.home = Buffer::Output, .place = index};
  return true;
}

View Planner::constant(const void* data, const Shape& shape, DType dtype) {
  return add_buffer({.home = Buffer::Constant, .data = data}, shape, row_major(shape.size()), dtype);
}

View Planner::constant(float value) {
  float* const data = constant_memory(1);
  *data = value;
  return constant(data, {});
}

void Planner::add(Step step) {
  for (auto* places : {&step.reads, &step.writes}) {
    std::erase_if(*places, [](const Place& place) { return place.buffer < 0; });
  }
  plan_.steps.push_back(std::move(step));
}

void Planner::copy(const View& from, const View& to, std::optional<kernels::Stage> activation) {
  const Copy copy(from, to);
  Step step{.kind = copy.transposes() ? "transpose" : "copy", .reads = {from}, .writes = {to}, .tasks = copy.tasks()};
  if (activation) step.kind = "transpose and map";
  step.run = [copy, activation, &kernels = kernels(), from = Place(from), to = Place(to)](const TaskMemory& memory,
                                                                                          Index task) {
    copy.run(kernels, memory.at<std::byte>(from), memory.at<std::byte>(to), task, activation ? &*activation : nullptr);
  };
  add(std::move(step));
}

void Planner::assemble(const std::vector<Move>& moves, const View& whole) {
  const Order order = whole.order();
  const int axis = *std::find_if(order.begin(), order.end() - 1, [&](int outer) { return whole.shape[outer] > 1; });
  const Index extent = whole.shape[axis];
  if (std::ranges::any_of(moves, [&](const Move& move) { return move.to.shape[axis] < extent; })) {
    for (const Move& move : moves) copy(move.from, move.to);
    return;
  }
  Index slice = std::clamp<Index>(2 * kTaskCycles / whole.strides[axis], 1, extent);
  while (extent % slice != 0) --slice;
  struct Job {
    Copy copy;
    Place from, to;
    Index from_step;  // In bytes.
  };
  std::vector<Job> jobs;
  Step step{.kind = "assemble", .writes = {whole}, .tasks = extent / slice};
  for (const auto& [from, to] : moves) {
    jobs.push_back({Copy(from.sliced(axis, 0, slice), to.sliced(axis, 0, slice)), from, to,
                    slice * from.strides[axis] * size_of(from.dtype)});
    step.reads.emplace_back(from);
  }
  step.run = [jobs, &kernels = kernels(), to_step = slice * whole.strides[axis] * size_of(whole.dtype)](
                 const TaskMemory& memory, Index task) {
    for (const Job& job : jobs) {
      job.copy.run_all(kernels, memory.at<std::byte>(job.from, task * job.from_step),
                       memory.at<std::byte>(job.to, task * to_step));
    }
  };
  add(std::move(step));
}

View Planner::copied(const View& view, const Order& order) {
  const auto [entry, is_new] = copies_.try_emplace({view.buffer, view.offset, view.shape, view.strides, order});
  View& result = entry->second;
  if (!is_new) return result;
  if (home(view) == Buffer::Constant) {
    float* const data = constant_memory(ceil_div(bytes_for(view.shape, view.dtype), sizeof(float)));
    result = add_buffer({.home = Buffer::Constant, .data = data}, view.shape, order, view.dtype);
    const auto* const source = static_cast<const std::byte*>(plan_.buffers[view.buffer].data) + Place(view).offset;
    Copy(view, result).run_all(kernels(), source, data);
  } else {
    result = allocate(view.shape, order, view.dtype);
    copy(view, result);
  }
  return result;
}

View Planner::in_lanes(const View& view, const Order& order) {
  return view.runs_along(order.back()) ? view : copied(view, order);
}

View Planner::in_whole_vectors(const View& view, const Order& order) {
  View result = home(view) == Buffer::Input ? copied(view, order) : in_lanes(view, order);
  plan_.buffers[result.buffer].overread = true;
  return result;
}

View Planner::reshape(const View& view, const Shape& shape) {
  if (auto free = view.reshaped(shape)) return *free;
  // Keep the same elements in the lanes, if they still lie along one axis.
  const Order order = view.order();
  const auto lanes = std::find_if(order.rbegin(), order.rend(),
                                  [&](int axis) { return view.shape[axis] > 1 && view.strides[axis] != 0; });
  const Index lane_step = lanes == order.rend() ? 1 : row_major_strides(view.shape)[*lanes];
  const Strides steps = row_major_strides(shape);
  const auto axis = std::ranges::find_if(steps, [&](Index step) { return step <= lane_step; }) - steps.begin();
  View result = allocate(shape, lanes_along(static_cast<int>(axis), static_cast<int>(shape.size())), view.dtype);
  if (!result.reshaped(view.shape)) result.strides = steps;
  copy(view, result.reshaped(view.shape).value());
  return result;
}

}  // namespace netc::engine
