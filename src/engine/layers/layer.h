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
  [[nodiscard]] bool is_pointwise() const { return taps == 1 && stride == 1 && padding == 0 && in == out; }
};

/// Where the inputs first + i * step are, for i < count, or -1 if they are padding. The image has `extent` of them,
/// each stored pixel standing for `repeats`.
std::vector<Index> input_offsets(Index count, Index first, Index step, Index extent, Index repeats, Index stride);

/// Along one axis, the outputs and the taps that make up one part of a layer.
struct Subgrid {
  Window window;
  Index first_out = 0;
  Index out_step = 1;
  Index first_tap = 0;
  Index tap_step = 1;
};

/// An ordinary convolution. Most layers are just one. A transposed one with a stride of s is one for every s-th output
/// along each axis, since the same taps reach all of those.
struct Subconvolution {
  Subgrid y, x;
};

/// The geometry of one subconvolution, on one tile of examples.
struct ConvShape {
  Index batch;
  Index groups;
  Index in_channels, out_channels;  ///< Of one group.
  Window y, x;
  bool is_whole_layer;
  bool is_causal;    ///< No later input may change an output, even in its last bit.
  bool is_bfloat16;  ///< The user asked for that precision, so the input may be rounded to it.

  [[nodiscard]] Index taps() const { return y.taps * x.taps; }
  [[nodiscard]] Index positions() const { return batch * y.out * x.out; }
  [[nodiscard]] Index weights() const { return groups * taps() * in_channels * out_channels; }
  [[nodiscard]] bool is_depthwise() const { return groups > 1 && in_channels == 1 && out_channels == 1; }
};

struct Layer {
  enum Kind : std::uint8_t {
    Conv,
    TransposedConv,
    Linear,
    /// A linear layer on a flattened image. It is a convolution as large as the image, so flattening needs no copy.
    FlattenedLinear,
  };
  /// Some of the input's channels, with each pixel repeated.
  struct Piece {
    ValueId value;
    prim::Pair repeats{1, 1};
  };

  Kind kind;
  ValueId input;              ///< From before any padding with zeros, which the windows hold, and any flattening.
  std::vector<Piece> pieces;  ///< The same, from before any concatenation of channels and nearest upsampling.
  ValueId weight;
  Index batch_multiple = 1;  ///< The k of a batch of k*B.
  Index groups = 1;
  Index in_channels = 1, out_channels = 1;  ///< Of one group.
  std::vector<Subconvolution> parts;
  Index column_parts = 1;  ///< How many of them take turns along a row of the result.
  bool is_causal = false;
  bool is_bfloat16 = false;

  [[nodiscard]] bool is_linear() const { return kind == Linear || kind == FlattenedLinear; }
  /// In a result of this rank.
  [[nodiscard]] int channel_axis(int rank) const { return is_linear() ? rank - 1 : 1; }
  [[nodiscard]] ConvShape shape(Index tile, const Subconvolution& part) const;
};

std::optional<Layer> as_layer(const Program& program, ValueId value);

/// If the instruction is a nearest upsampling by whole factors, those.
std::optional<prim::Pair> repeats_of(const Program& program, ValueId value);

}  // namespace netc::engine
