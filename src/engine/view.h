#pragma once

#include <optional>
#include <vector>

#include "base/tensor.h"

namespace netc::engine {

/// Axes, outermost in memory first. The last one is in the lanes.
using Order = std::vector<int>;

enum ImageAxis : std::uint8_t { kBatch, kChannels, kHeight, kWidth };
enum SequenceAxis : std::uint8_t { kExample, kPosition, kHead, kFeature };

Order row_major(size_t rank);

/// Where one tile of a value lives: its axes in logical order, with any strides.
struct View {
  int buffer = -1;   ///< Into Plan::buffers.
  Index offset = 0;  ///< Like the strides, it counts elements.
  Shape shape;
  Strides strides;
  DType dtype = DType::Float32;  ///< Never a 16-bit float, except at a port: those are kept as float32 between steps.

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] Index size() const { return element_count(shape); }
  /// Its size without the repeats of a broadcast.
  [[nodiscard]] Index distinct_elements() const;

  [[nodiscard]] View permuted(const std::vector<int>& axes) const;
  [[nodiscard]] View sliced(int axis, Index start, Index length, Index step = 1) const;
  [[nodiscard]] View broadcast(const Shape& target) const;
  /// Nothing, if the strides cannot express it.
  [[nodiscard]] std::optional<View> reshaped(const Shape& target) const;
  /// With `axis` cut into [parts, the rest].
  [[nodiscard]] View split(int axis, Index parts) const;

  [[nodiscard]] Order order() const;
  /// Whether the elements along `axis` are adjacent.
  [[nodiscard]] bool runs_along(int axis) const { return shape[axis] == 1 || strides[axis] == 1; }
  /// Whether the last `count` axes of `order` are one run of adjacent elements.
  [[nodiscard]] bool is_dense(const Order& order, size_t count) const;
  [[nodiscard]] bool is_dense(const Order& order) const { return is_dense(order, order.size()); }
  [[nodiscard]] bool has_layout_of(const View& other) const;
};

/// An order with `axis` innermost. With the batch there, the channels come next, so that a pixel is one run.
Order lanes_along(int axis, int rank, int channel_axis = 1);

/// Without gaps, and without a buffer.
View dense_layout(const Shape& shape, const Order& order);

// A View also does the arithmetic of a weight's strides.
View layout_of(const Tensor& tensor);
/// The same memory, with the layout's offset, shape and strides.
Tensor as_strided(const Tensor& tensor, const View& layout);

}  // namespace netc::engine
