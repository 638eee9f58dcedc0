#pragma once

// The kernels' interface: plain structs of pointers and strides, counted in floats. A "vector" is one SIMD register.

#include "base/dtype.h"
#include "base/function.h"
#include "base/index.h"

namespace netc::kernels {

/// The floats in the widest vector of any instruction set.
constexpr Index kMostLanes = 16;

/// One pass of a chain of elementwise functions.
struct Stage {
  enum Kind : std::uint8_t {
    Apply,        ///< `function` of its one to three arguments.
    MultiplyAdd,  ///< (x, weight, bias): x * weight + bias, rounded once.
    Standardize,  ///< (x, mean, scale): (x - mean) * scale.
    /// (x, mean, scale, weight, bias): both of those, as in a layer norm. Within each of the two pairs, either both
    /// operands repeat along a row, or both are the same for every row.
    StandardizeAffine,
  };
  static constexpr int kPrevious = -1;  ///< As an argument: the result of the stage before.

  Function function;
  float a = 0;  ///< The function's constants.
  float b = 0;
  Kind kind = Apply;
  int arguments[5] = {kPrevious, kPrevious, kPrevious, kPrevious, kPrevious};  ///< Into Map::operands.
};
/// Those that the microkernel and the transposition can apply, in time that they would spend waiting for memory.
[[gnu::always_inline]] constexpr bool is_common_activation(Function function) {
  return function == Function::Silu || function == Function::Softplus || function == Function::Gelu;
}

/// What happens to a sum before it is stored, in this order.
struct Epilogue {
  const float* operand = nullptr;  ///< Laid out as the output is.
  bool multiplies = false;         ///< If not, the operand is added.
  enum Activation : std::uint8_t { None, Clamp, HardSwish } activation = None;
  float low = 0;  ///< The bounds of a clamp.
  float high = 0;
};

/// A row of a product, or a column, which is one vector wide. A column is read whole, but only `lanes` are stored.
struct Line {
  Index in, out;
  Index lanes = 0;
};
/// A run of `depth` terms of a sum, and where its two factors start.
struct Tap {
  Index scalar, vector, depth;
};

/// Memory to bring into the cache while a product runs: `step` floats with each term of each tile. That is
/// at most Kernels::most_prefetch_step.
struct Prefetch {
  const float* next = nullptr;
  const float* end = nullptr;
  Index step = 0;
};

/// How Winograd's inner product gets from its sums to the result: see inner_product.cpp.
struct Correction {
  /// Each balanced row is followed by these floats.
  enum RowFact : std::uint8_t {
    kExcess,
    kScale,      ///< The power of two that the row was divided by.
    kTolerance,  ///< The largest deficit of a panel with which this row keeps its accuracy.
    kRowFacts,
  };
  Index facts_offset;  ///< From the start of a row.
  const float* column_excess;
  const float* column_scales;
  bool is_last_slice;  ///< Of the sum.
};

/// One side of a product: its rows, or its columns.
struct Factor {
  const float* data;
  const Line* lines;
  Index count;
  Index step;  ///< From one term of a sum to the next.
};

/// out[row.out + column.out] = sum over taps and k < depth of
///     scalars.data[row.in + tap.scalar + k * scalars.step] * vectors.data[column.in + tap.vector + k * vectors.step]
/// Either factor may be the weights.
struct Product {
  Factor scalars;     ///< The rows.
  Factor vectors;     ///< The columns.
  Index panel_width;  ///< The columns to do at once: at most Kernels::most_columns.
  const Tap* taps;
  Index tap_count;
  float* out;
  /// What the sum is added to. `Output` joins the slices of a long sum: each is summed by itself and then added.
  enum Start : std::uint8_t { Zero, RowBias, ColumnBias, Output } start = Zero;
  const float* bias = nullptr;  ///< A float for each row, or a vector for each column.
  Epilogue epilogue;
  Prefetch prefetch;
  const Stage* activation = nullptr;       ///< After the epilogue. See Kernels::activates_one_column.
  const Correction* correction = nullptr;  ///< Only for InnerProduct::product.
};

/// Returns how far it got with Product::prefetch.
using ProductKernel = const float* (*)(const Product&);

/// A convolution of each channel with its own filter, for a block of pixels.
struct Depthwise {
  static constexpr Index kPixels = 8;  ///< Done together. x.offsets must reach that far past the last output.
  struct Axis {
    /// Output o reads the input at offsets[o * stride + tap * dilation], unless that is negative.
    const Index* offsets;
    Index outputs, taps, stride, dilation, out_stride;
  };
  const float* in;
  Axis y, x;
  Index length;  ///< The channels.
  const float* weights;
  Index weight_step;  ///< From tap to tap.
  const float* bias;
  float* out;
  Epilogue epilogue;
};

struct MapOperand {
  const float* data;
  Index row_stride;
  bool repeats;  ///< One value stands for the whole row.
};
/// With no stages, a copy of the first operand. The output may be an operand too.
struct Map {
  const MapOperand* operands;
  const Stage* stages;
  Index stage_count;
  float* out;
  Index out_stride;
  Index rows, length;
};

/// out[c * out_stride + r] = in[r * in_stride + c]
struct Transpose {
  const float* in;
  Index in_stride;
  float* out;
  Index out_stride;
  Index rows, columns;
  const Stage* activation = nullptr;  ///< On the way. See is_common_activation.
};

/// Reduces each row to one value, or each column.
struct Reduce {
  enum Kind : std::uint8_t { Sum, Max, Squares, Moments } kind;
  bool along_rows;
  const float* in;
  Index in_stride;
  Index rows, length;
  float scale;       ///< For Sum and Squares.
  float* out;        ///< For Moments, the mean.
  float* variance;   ///< For Moments.
  Index out_stride;  ///< Between the results of two rows. Those of columns are adjacent.
};

struct WeightedPixel {
  Index offset;
  float weight;
};
/// One row of pixels, each a weighted sum or the maximum over every pair of a vertical and a horizontal source.
struct Resample {
  const float* in;
  const WeightedPixel* vertical;
  Index vertical_count;
  const WeightedPixel* horizontal;
  const Index* starts;  ///< Pixel x has the horizontal sources from starts[x] to starts[x + 1].
  Index width;
  Index length;  ///< The adjacent floats of one pixel.
  float* out;
  Index out_stride;
  bool maximum;
};

/// Pixels of an image at the (x, y) of a grid, which are in [-1, 1] inside it.
struct GridSample {
  enum Outside : std::uint8_t { Zeros, Border, Reflection };
  const float* in;
  Index height, width, row_stride, pixel_stride;
  Index length;  ///< The adjacent floats of one pixel.
  const float* grid;
  Index count;
  float* out;
  Index out_stride;
  int taps;  ///< Per axis: 1 nearest, 2 linear, 4 cubic.
  Outside outside;
  bool align_corners;
};

/// Turns attention scores into shares, in place. Each key has a row, and queries are in the lanes.
struct Scores {
  static constexpr Index kSpareRows = 3;  ///< After the last key, for the kernel to write to.
  float* data;
  Index keys, queries;
  Index pitch;  ///< Of the rows, which hold whole vectors.
  float scale, soft_cap;
  const float* bias;  ///< Null, or a row for each key.
  Index bias_stride;
  Index first_visible, last_visible;  ///< Query q sees key k if k - q is in this closed range.
};

/// One head of prim::Scan, for `length` adjacent channels of its values.
struct Scan {
  struct Sequence {
    const float* data;
    Index stride;
  };
  Sequence q, k, v, decay, beta;  ///< The decay is a factor, not its logarithm. beta's data may be null.
  Index decay_step;               ///< 0 if the whole head shares one.
  float* out;
  Index out_stride;
  Index positions, depth, length;
  float* state;  ///< Room for `depth` rows of kScanVectors.
};
constexpr Index kScanVectors = 4;

/// A row of Winograd tiles, with `size` inputs and `outputs` results along each transformed axis. In the transformed
/// domain, position p of tile t starts at p * position_stride + t * tile_stride.
struct TileRow {
  Index size, outputs;
  bool two_axes;  ///< If not, tiles are one pixel high.
  Index tiles;
  Index length;  ///< The adjacent floats of one pixel.
  Index position_stride, tile_stride;
  /// The offsets of the image's rows and columns, from the first tile's corner on. A negative one is outside the image.
  const Index* rows;
  const Index* columns;
};

/// Adds each pixel's sum of |x| * typical to `magnitudes`, and its sum of (x * largest)^2 to `energies`. The sums run
/// over the channels. A pixel is [channels, samples], and the results are [pixels, samples].
struct PixelNorms {
  const float* in;
  const Index* offsets;  ///< Of each pixel.
  Index pixels, channels, samples;
  const float* typical;  ///< For each channel, with room to read a whole vector at the end.
  const float* largest;
  float* magnitudes;
  float* energies;
};

/// The test of engine/layers/winograd_guard.cpp, on a block of tiles. Every map has rows of `pitch` floats, which is a
/// multiple of kMostLanes, and in them pixels of `samples` floats.
struct WinogradTest {
  struct Axis {
    Index size, outputs;  ///< Of a tile. An axis that is not transformed has one output.
    Index first_tap;      ///< Taps before this one add nothing to an output's terms.
  };
  Axis y, x;
  Index input_rows, output_rows;
  Index length;  ///< The floats in a row of outputs.
  Index pitch, samples;
  /// As PixelNorms left them. The kernel turns them into each pixel's least terms and its noise.
  float* magnitudes;
  float* energies;
  float per_magnitude, per_norm;  ///< A pixel's terms are at least magnitude * the first - sqrt(energy) * the second.
  float coherence;                ///< Its noise is energy + coherence * magnitude^2.
  const float* row_gains;         ///< [outputs, size]: how much of each row's noise reaches each row of outputs.
  const float* column_gains;      ///< [outputs - 1 + size, pitch]: likewise, by the distance from an output.
  float* lines;                   ///< Room for four rows.
  float* suspects;                ///< Gets 1 for each output that fails, and 0 for the others.
};

/// Winograd's inner product, in which a pair of terms takes one multiplication.
struct InnerProduct {
  /// One panel of weights, and what balancing it finds.
  struct Panel {
    float* weights;
    Index depth, width;
    const float* factors;  ///< For each input.
    float* excess;         ///< For each column.
    float* scales;
  };
  /// Rows of inputs, and where their balanced copies go.
  struct Rows {
    const float* in;
    Index count, depth;
    const float* factors;   ///< For each input.
    const float* partners;  ///< For the first input of each group, the factor of the second. Otherwise zero.
    float* out;
    const Index* out_offsets;  ///< Of each row.
    Index facts_offset;
  };

  Index group_terms;       ///< The first two of each group are multiplied as a pair.
  Index pass_terms;        ///< Those at the end of a sum that do not fill a pass are in no group.
  Index interleaved_rows;  ///< So many balanced rows share one run of memory, taking turns by the vector.
  Index panel_vectors, tile_rows;
  /// Multiplies each input's weights by its factor, and divides each column by its scale. Returns the panel's deficit.
  float (*balance_panel)(const Panel&);
  /// Multiplies each input by its factor, divides each row by its scale, and appends its Correction::RowFact values.
  void (*balance_rows)(const Rows&);
  ProductKernel product;
  ProductKernel direct_product;  ///< For the rows that fail the bound.
};

/// One set of kernels. Two sets that could round differently have different names.
struct Kernels {
  const char* name;
  Index lanes;
  Index panel_vectors;  ///< The columns that `product` does best at once, if it has many rows.
  Index most_columns;
  Index tile_rows[5];  ///< The rows that it does at once, by the number of columns.
  Index most_prefetch_step;
  /// Whether `product` has the registers to apply one of the common activations, if it has a single column.
  bool activates_one_column;

  ProductKernel product;
  // These apply no Product::activation, and are null where the processor would gain nothing by them.
  ProductKernel float16_product;  ///< The columns have elements of that type, and their offsets count those.
  ProductKernel bfloat16_product;
  ProductKernel bfloat16_dot_product;  ///< Each float of both factors is two bfloat16 values.
  const InnerProduct* inner_product;

  void (*depthwise)(const Depthwise&);
  void (*map)(const Map&);
  void (*transpose)(const Transpose&);
  void (*reduce)(const Reduce&);
  void (*resample)(const Resample&);
  void (*grid_sample)(const GridSample&);
  void (*attention_softmax)(const Scores&);
  void (*scan)(const Scan&);
  void (*winograd_input)(const TileRow&, const float* image, float* transformed);
  /// `bias` has a pixel's length.
  void (*winograd_output)(const TileRow&, const float* transformed, const float* bias, const Epilogue&, float* image);
  void (*add_pixel_norms)(const PixelNorms&);
  bool (*winograd_test)(const WinogradTest&);  ///< Returns whether any output fails.
  void (*convert)(DType from, const void* source, DType to, void* target, Index count);
};

}  // namespace netc::kernels
