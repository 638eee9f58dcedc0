#pragma once

// A layer is a convolution or a product with constant weights. The engine sees each as a convolution of
// [batch, channels, height, width]: a linear layer has a kernel of 1x1, and its leading axes as the width.

#include <optional>
#include <vector>

#include "engine/view.h"
#include "program/program.h"

namespace netc::engine {

/// One axis of a convolution: output o reads the inputs o * stride - padding + tap * dilation that exist.
struct Window {
  Index in = 1;
  Index out = 1;
  Index taps = 1;
  Index stride = 1;
  Index padding = 0;
  Index dilation = 1;

  /// Outputs for which the same taps fall inside the input.
  struct Segment {
    Index first, count;
    Index first_tap, taps;
  };
  [[nodiscard]] std::vector<Segment> segments() const;
};

/// Where the inputs first + i * step are, for i < count, or -1 if they are padding. The image has `extent` of them,
/// each stored pixel standing for `repeats`.
std::vector<Index> input_offsets(Index count, Index first, Index step, Index extent, Index repeats, Index stride);

/// A transposed convolution is an ordinary one for each phase: every `out_step`-th output, from `first_out` on.
struct Phase {
  Window window;
  Index first_out = 0;
  Index out_step = 1;
  Index first_tap = 0;
  Index tap_step = 1;
};

struct ConvShape {
  Index batch;
  Index groups;
  Index in_channels, out_channels;  ///< Of one group.
  Window y, x;
  bool is_bfloat16 = false;  ///< The user asked for that precision, so the input may be rounded to it.

  [[nodiscard]] Index taps() const { return y.taps * x.taps; }
  [[nodiscard]] bool is_depthwise() const { return groups > 1 && in_channels == 1 && out_channels == 1; }
};

struct Layer {
  bool is_linear = false;
  Index parts = 1;  ///< The k of a batch of k*B.
  Index groups = 1;
  Index in_channels = 1, out_channels = 1;  ///< Of one group.
  std::vector<Phase> rows, columns;
  bool is_bfloat16 = false;

  [[nodiscard]] ConvShape shape(Index tile, const Phase& row, const Phase& column) const {
    return {tile * parts, groups, in_channels, out_channels, row.window, column.window, is_bfloat16};
  }
};

std::optional<Layer> as_layer(const Program& program, const Instruction& instruction);

}  // namespace netc::engine
