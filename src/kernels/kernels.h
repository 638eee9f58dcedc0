#pragma once

// The kernels' interface: plain structs of pointers and strides, counted in floats. A "vector" is one SIMD register.

#include "base/dtype.h"
#include "base/function.h"
#include "base/index.h"

namespace netc::kernels {

/// The floats in the widest vector of any instruction set.
constexpr Index kMostLanes = 16;

/// One function in a chain. Given a third argument, Multiply is x * y + z and Subtract is (x - y) * z.
struct Stage {
  static constexpr int kPrevious = -1;
  static constexpr int kAbsent = -2;
  Function function;
  float a = 0;
  float b = 0;
  int x = kPrevious;  ///< An index into the operands, or one of the two above.
  int y = kAbsent;
  int z = kAbsent;
};
/// Those that the microkernel and the transposition can apply, in time that they would spend waiting for memory.
[[gnu::always_inline]] constexpr bool is_common_activation(Function function) {
  return function == Function::Silu || function == Function::Softplus || function == Function::Gelu;
}

/// What happens to a sum before it is stored, in this order.
struct Epilogue {
  const float* operand = nullptr;  ///< Laid out as the output is.
  bool multiplies = false;         ///< If not, the operand is added.
  enum Limit : std::uint8_t { None, Clamp, HardSwish } limit = None;
  float low = 0;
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

/// How a product by triples is finished: see kernels/triples.cpp.
struct Balance {
  /// Each row is followed by these floats. `kIsExtreme` is not zero if the row must be summed plainly.
  enum RowFact : std::uint8_t { kExcess, kScale, kIsExtreme, kRowFacts };
  Index depth;
  const float* column_excess;
  const float* column_scales;
  bool is_plain;      ///< If so, terms are summed one by one, and leave no excess.
  bool is_last_part;  ///< Of the sum.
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
  Index panel_width;  ///< The columns to do at once: at most Kernels::panel_vectors.
  const Tap* taps;
  Index tap_count;
  float* out;
  enum Start : std::uint8_t { Zero, RowBias, ColumnBias, Output } start = Zero;
  const float* bias = nullptr;  ///< A float for each row, or a vector for each column.
  Epilogue epilogue;
  const float* upcoming = nullptr;  ///< Memory to bring into the cache meanwhile.
  Index upcoming_count = 0;
  Index upcoming_step = 0;            ///< The floats to fetch with each term of each tile. At most two cache lines.
  const Stage* activation = nullptr;  ///< After the epilogue, and only for one column. See is_common_activation.
  const Balance* balance = nullptr;   ///< Only for Triples::product.
};

/// Returns how far it got in Product::upcoming.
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

struct Operand {
  const float* data;
  Index row_stride;
  bool repeats;  ///< One value stands for the whole row.
};
/// With no stages, a copy of the first operand. The output may be an operand too.
struct Map {
  const Operand* operands;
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

struct Source {
  Index offset;
  float weight;
};
/// One row of pixels, each a weighted sum or the maximum over every pair of a vertical and a horizontal source.
struct Resample {
  const float* in;
  const Source* vertical;
  Index vertical_count;
  const Source* horizontal;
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

/// Products in which three terms take two multiplications.
struct Triples {
  static constexpr Index kPanelVectors = 3;
  static constexpr Index kTileRows = 6;

  /// Multiplies each row of a panel of weights by its factor, and divides each column by its scale. It returns whether
  /// they are then even enough in size for triples.
  bool (*balance_panel)(float* panel, Index depth, Index width, const float* factors, float* excess, float* scales);
  /// Multiplies each column of the inputs by its factor, and divides each row by its scale. `partners` has, for the
  /// first column of each triple, the factor of the second, and otherwise zero.
  void (*balance_rows)(const float* in, Index rows, Index depth, const float* factors, const float* partners,
                       float* out, Index out_stride);
  ProductKernel product;
};

struct Kernels {
  const char* name;
  Index lanes;
  Index panel_vectors;  ///< The columns that `product` does best at once.
  Index tile_rows[5];   ///< The rows that it does at once, by the number of columns.

  ProductKernel product;
  // These apply no activation, and are null where the processor would gain nothing by them.
  ProductKernel float16_product;  ///< The columns have elements of that type, and their offsets count those.
  ProductKernel bfloat16_product;
  ProductKernel pair_product;  ///< Each float of both factors is two bfloat16 values.
  const Triples* triples;
  void (*depthwise)(const Depthwise&);
  void (*map)(const Map&);
  void (*transpose)(const Transpose&);
  void (*reduce)(const Reduce&);
  void (*resample)(const Resample&);
  void (*grid_sample)(const GridSample&);
  void (*attention_softmax)(const Scores&);
  void (*scan)(const Scan&);
  void (*winograd_input)(const TileRow&, const float* image, float* transformed);
  /// `bias` has a pixel's length. Returns whether every sum was finite.
  bool (*winograd_output)(const TileRow&, const float* transformed, const float* bias, const Epilogue&, float* image);
  void (*convert)(DType from, const void* source, DType to, void* target, Index count);
};

}  // namespace netc::kernels
