#pragma once

#include <map>
#include <tuple>

#include "base/tensor.h"
#include "engine/machine.h"
#include "engine/plan.h"

namespace netc::engine {

/// Adds buffers and steps to a plan, and moves values between layouts.
class Planner {
 public:
  Planner(Plan& plan, const Machine& machine) : plan_(plan), machine_(machine) {}

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const kernels::Kernels& kernels() const { return *machine_.kernels; }
  [[nodiscard]] Buffer::Home home(const View& view) const { return plan_.buffers[view.buffer].home; }

  /// Dense, with its axes in `order`.
  View allocate(const Shape& shape, const Order& order, DType dtype = DType::Float32);
  View allocate(const Shape& shape, DType dtype = DType::Float32) {
    return allocate(shape, row_major(shape.size()), dtype);
  }
  View port(Buffer::Home home, int index, const Shape& shape, DType dtype);
  /// Makes the buffer of `view` the output port itself, if it holds just that, row-major. That saves a copy.
  bool adopt_as_output(const View& view, int index);

  /// As ConstantMemory::allocate, for as long as the plan lives.
  float* constant_memory(Index floats) { return plan_.constants.allocate(floats); }
  /// Of row-major data that outlives the plan.
  View constant(const void* data, const Shape& shape, DType dtype = DType::Float32);
  View constant(float value);

  /// Places without a buffer are dropped from the step's reads.
  void add(Step step);

  /// With an activation, Copy::can_activate must hold.
  void copy(const View& from, const View& to, std::optional<kernels::Stage> activation = {});
  struct Move {
    View from, to;
  };
  /// Copies into parts of `whole`. Where they lie side by side, it fills one cache-sized slice of all of them at a
  /// time.
  void assemble(const std::vector<Move>& moves, const View& whole);
  /// A dense copy. That of a constant is made at once.
  View copied(const View& view, const Order& order);
  /// The view itself if it is dense in this order, else a copy.
  View dense(const View& view, const Order& order) { return view.is_dense(order) ? view : copied(view, order); }
  View dense(const View& view) { return dense(view, row_major(view.shape.size())); }
  /// The view itself if the last axis of `order` has adjacent elements, else a copy.
  View in_lanes(const View& view, const Order& order);
  /// As in_lanes, for a kernel that reads whole vectors, even past the last element. A caller's buffer may end there.
  View in_whole_vectors(const View& view, const Order& order);
  View reshape(const View& view, const Shape& shape);

 private:
  View add_buffer(Buffer buffer, const Shape& shape, const Order& order, DType dtype);

  Plan& plan_;
  const Machine& machine_;
  std::map<std::tuple<int, Index, Shape, Strides, Order>, View> copies_;  // Readers that want one layout share a copy.
};

}  // namespace netc::engine
