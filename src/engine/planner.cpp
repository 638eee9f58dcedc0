#include "engine/planner.h"

#include <utility>

#include "base/system.h"
#include "engine/copy.h"

namespace netc::engine {
namespace {

// In floats. A tiny network fits the first, and so never waits for a huge page to be cleared.
constexpr Index kFirstConstantChunk = 24 << 10;
constexpr Index kConstantChunk = 4 << 20;

Index floats_for(const Shape& shape, DType dtype) {
  return ceil_div(checked_multiply(element_count(shape), size_of(dtype)), sizeof(float));
}

}  // namespace

Order lanes_along(int axis, int rank, int channel_axis) {
  Order order = row_major(rank);
  for (const int inner : {axis == 0 && rank > 1 ? channel_axis : axis, axis}) {
    std::erase(order, inner);
    order.push_back(inner);
  }
  return order;
}

View Planner::add_buffer(Buffer buffer, const Shape& shape, const Order& order) {
  View view = dense_layout(shape, order);
  view.buffer = static_cast<int>(plan_.buffers.size());
  plan_.buffers.push_back(buffer);
  return view;
}

View Planner::allocate(const Shape& shape, const Order& order) {
  return add_buffer({.floats = element_count(shape)}, shape, order);
}

View Planner::allocate(const Shape& shape, DType dtype) {
  return add_buffer({.floats = floats_for(shape, dtype)}, shape, row_major(shape.size()));
}

View Planner::port(Buffer::Home home, int index, const Shape& shape) {
  return add_buffer({.home = home, .place = index}, shape, row_major(shape.size()));
}

bool Planner::adopt_as_output(const View& view, DType dtype, int index) {
  Buffer& buffer = plan_.buffers[view.buffer];
  if (buffer.home != Buffer::Arena || buffer.overread || view.offset != 0 ||
      buffer.floats != floats_for(view.shape, dtype) || !view.is_dense(row_major(view.shape.size()))) {
    return false;
  }
  buffer = {.home = Buffer::Output, .place = index};
  return true;
}

float* Planner::constant_memory(Index floats) {
  floats = round_up(floats, kernels::kMostLanes);
  if (floats + kernels::kMostLanes > free_floats_) {
    free_floats_ =
        std::max(floats + kernels::kMostLanes, plan_.constants.empty() ? kFirstConstantChunk : kConstantChunk);
    plan_.constants.push_back(allocate_pages(checked_multiply(free_floats_, sizeof(float))));
    free_constants_ = reinterpret_cast<float*>(plan_.constants.back().get());
  }
  free_floats_ -= floats;
  return std::exchange(free_constants_, free_constants_ + floats);
}

View Planner::constant(const Tensor& tensor) {
  const Tensor dense = to_row_major(tensor, tensor.dtype);
  float* const data = constant_memory(element_count(tensor.shape));
  convert(dense.dtype, dense.data.get(), DType::Float32, data, element_count(tensor.shape));
  return add_buffer({.home = Buffer::Constant, .data = data}, tensor.shape, row_major(tensor.shape.size()));
}

View Planner::constant(float value) {
  float* const data = constant_memory(1);
  *data = value;
  return add_buffer({.home = Buffer::Constant, .data = data}, {}, {});
}

void Planner::add(Step step) {
  for (auto* places : {&step.reads, &step.writes}) {
    std::erase_if(*places, [](const Place& place) { return place.buffer < 0; });
  }
  plan_.steps.push_back(std::move(step));
}

void Planner::copy(const View& from, const View& to, std::optional<kernels::Stage> activation) {
  const Copy copy(from, to);
  add({.kind = activation          ? "transpose and map"
               : copy.transposes() ? "transpose"
                                   : "copy",
       .reads = {from},
       .writes = {to},
       .tasks = copy.tasks(),
       .run = [copy, activation, &kernels = kernels(), from = Place(from), to = Place(to)](const Frame& frame,
                                                                                           Index task) {
         copy.run(kernels, frame.at(from), frame.at(to), task, activation ? &*activation : nullptr);
       }});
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
    Index from_step;
  };
  std::vector<Job> jobs;
  Step step{.kind = "assemble", .writes = {whole}, .tasks = extent / slice};
  for (const auto& [from, to] : moves) {
    jobs.push_back(
        {Copy(from.sliced(axis, 0, slice), to.sliced(axis, 0, slice)), from, to, slice * from.strides[axis]});
    step.reads.emplace_back(from);
  }
  step.run = [jobs, &kernels = kernels(), to_step = slice * whole.strides[axis]](const Frame& frame, Index task) {
    for (const Job& job : jobs) {
      job.copy.run_all(kernels, frame.at(job.from, task * job.from_step), frame.at(job.to, task * to_step));
    }
  };
  add(std::move(step));
}

View Planner::copied(const View& view, const Order& order) {
  if (home(view) != Buffer::Constant) {
    const auto [entry, is_new] = copies_.try_emplace({view.buffer, view.offset, view.shape, view.strides, order});
    if (is_new) {
      entry->second = allocate(view.shape, order);
      copy(view, entry->second);
    }
    return entry->second;
  }
  float* const data = constant_memory(view.size());
  View result = add_buffer({.home = Buffer::Constant, .data = data}, view.shape, order);
  Copy(view, result).run_all(kernels(), plan_.buffers[view.buffer].data + view.offset, data);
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
  View result = allocate(shape, lanes_along(static_cast<int>(axis), static_cast<int>(shape.size())));
  if (!result.reshaped(view.shape)) result.strides = steps;
  copy(view, result.reshaped(view.shape).value());
  return result;
}

}  // namespace netc::engine
