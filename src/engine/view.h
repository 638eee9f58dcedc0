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
  int buffer = -1;  ///< Into Plan::buffers.
  Index offset = 0;
  Shape shape;
  Strides strides;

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

/// Without gaps, and without a buffer.
View dense_layout(const Shape& shape, const Order& order);

// A View also does the arithmetic of a weight's strides.
View layout_of(const Tensor& tensor);
Tensor seen_through(const Tensor& tensor, const View& layout);

}  // namespace netc::engine
