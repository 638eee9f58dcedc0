#include "engine/view.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace netc::engine {

Order row_major(size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order lanes_along(int axis, int rank, int channel_axis) {
  Order order = row_major(rank);
  for (const int inner : {axis == 0 && rank > 1 ? channel_axis : axis, axis}) {
    std::erase(order, inner);
    order.push_back(inner);
  }
  return order;
}

Index View::distinct_elements() const {
  Index count = 1;
  for (int axis = 0; axis < rank(); ++axis) count *= strides[axis] == 0 ? 1 : shape[axis];
  return count;
}

View View::permuted(const std::vector<int>& axes) const {
  View result{buffer, offset, {}, {}, dtype};
  for (const int axis : axes) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

View View::sliced(int axis, Index start, Index length, Index step) const {
  View result = *this;
  result.offset += start * strides[axis];
  result.shape[axis] = length;
  result.strides[axis] *= step;
  return result;
}

View View::broadcast(const Shape& target) const {
  View result{buffer, offset, target, Strides(target.size(), 0), dtype};
  const size_t added = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == target[added + axis]) result.strides[added + axis] = strides[axis];
  }
  return result;
}

std::optional<View> View::reshaped(const Shape& target) const {
  View result{buffer, offset, target, Strides(target.size()), dtype};
  // From the inside out, `left` elements at a distance of `stride` remain of the run that is being shared out.
  size_t source = shape.size();
  Index left = 1;
  Index stride = 1;
  for (size_t axis = target.size(); axis-- > 0;) {
    while (left % target[axis] != 0) {
      const Index extent = shape[--source];
      if (extent == 1) continue;
      if (left == 1) stride = strides[source];
      if (strides[source] != stride * left) return std::nullopt;
      left *= extent;
    }
    result.strides[axis] = stride;
    stride *= target[axis];
    left /= target[axis];
  }
  return result;
}

View View::split(int axis, Index parts) const {
  View result = *this;
  result.shape[axis] /= parts;
  result.strides.insert(result.strides.begin() + axis, strides[axis] * result.shape[axis]);
  result.shape.insert(result.shape.begin() + axis, parts);
  return result;
}

Order View::order() const {
  // An axis that has no stride of its own stays just inside the one before it.
  Strides weights(shape.size());
  Index previous = std::numeric_limits<Index>::max();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) previous = std::abs(strides[axis]);
    weights[axis] = previous;
  }
  Order axes = row_major(shape.size());
  std::ranges::sort(axes, [&](int a, int b) { return weights[a] != weights[b] ? weights[a] > weights[b] : a < b; });
  return axes;
}

bool View::is_dense(const Order& order, size_t count) const {
  Index expected = 1;
  for (size_t position = order.size(); position-- > order.size() - count;) {
    const int axis = order[position];
    if (shape[axis] > 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

bool View::has_layout_of(const View& other) const {
  if (shape != other.shape) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

View dense_layout(const Shape& shape, const Order& order) {
  View view{.shape = shape, .strides = Strides(shape.size())};
  Index stride = 1;
  for (size_t position = order.size(); position-- > 0;) {
    view.strides[order[position]] = stride;
    stride *= shape[order[position]];
  }
  return view;
}

View layout_of(const Tensor& tensor) { return {.shape = tensor.shape, .strides = tensor.strides}; }

Tensor as_strided(const Tensor& tensor, const View& layout) {
  return {tensor.dtype,
          layout.shape,
          layout.strides,
          {tensor.data, tensor.data.get() + layout.offset * size_of(tensor.dtype)}};
}

}  // namespace netc::engine
