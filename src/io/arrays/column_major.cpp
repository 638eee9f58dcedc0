#include "io/arrays/column_major.h"

#include <algorithm>
#include <cstring>

#include "base/element_size.h"
#include "io/input_file.h"

namespace netc {
namespace {

constexpr Index kMostBandBytes = Index{1} << 25;
constexpr Index kMostBandRows = 4000;  // Not a power of two, which would put every column in one set of the cache.
constexpr Index kFewestBandRows = 64;  // With fewer, a read for each column would cost more than the network.

/// The place in column-major order of each element of a row.
std::vector<Index> column_order(const Shape& shape) {
  const Strides strides = column_major_strides({shape.begin() + 1, shape.end()});
  std::vector<Index> places{0};
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    std::vector<Index> finer;
    for (const Index place : places) {
      for (Index i = 0; i < shape[axis]; ++i) finer.push_back(place + i * strides[axis - 1]);
    }
    places = std::move(finer);
  }
  return places;
}

}  // namespace

Strides column_major_strides(const Shape& shape) {
  const Strides reversed = row_major_strides({shape.rbegin(), shape.rend()});
  return {reversed.rbegin(), reversed.rend()};
}

ColumnMajorRows::ColumnMajorRows(std::shared_ptr<ByteSource> source, NpyHeader header)
    : source_(std::move(source)), header_(std::move(header)) {
  const Index rows = header_.shape[0];
  const Index bytes = byte_size(header_.shape, header_.dtype);
  if (!source_->is_seekable() && bytes > kMostBandBytes) {
    source_ = std::make_shared<InputFile>(*source_, std::exchange(header_.data_start, 0));
    require_end_of_array(*source_, header_);
  }
  const Index row_bytes = bytes / rows;
  band_capacity_ = std::min(kMostBandRows, kMostBandBytes / row_bytes);
  if (source_->is_seekable() && band_capacity_ >= kFewestBandRows && band_capacity_ < rows) {
    band_ = allocate_bytes(band_capacity_ * row_bytes);
  } else {
    band_ = source_->view(header_.data_start, bytes);
    band_rows_ = rows;
  }
  columns_ = column_order(header_.shape);  // Last, when the data is known to be there.
}

void ColumnMajorRows::load_band(Index first_row) {
  const Index size = size_of(header_.dtype);
  const Index rows = header_.shape[0];
  band_first_ = first_row;
  band_rows_ = std::min(band_capacity_, rows - first_row);
  for (Index column = 0; column < std::ssize(columns_); ++column) {
    source_->read_exactly(header_.data_start + (column * rows + first_row) * size,
                          band_.get() + column * band_rows_ * size, band_rows_ * size);
  }
}

void ColumnMajorRows::read(Index first_row, Index rows, std::byte* target) {
  constexpr Index kStrip = 16;  // Rows at a time, so that both the reads and the writes use whole cache lines.
  const Index width = std::ssize(columns_);
  for (Index row = first_row, end = first_row + rows; row < end;) {
    if (row >= band_first_ + band_rows_) load_band(row);
    const Index strip = std::min({kStrip, end - row, band_first_ + band_rows_ - row});
    // The members are copied, since the compiler must assume that a store of bytes changes them.
    visit_size(header_.dtype, [=, height = band_rows_, columns = columns_.data(), top = row - band_first_,
                               band = band_.get()](auto size) {
      for (Index element = 0; element < width; ++element) {
        const std::byte* const in = band + (columns[element] * height + top) * size;
        for (Index i = 0; i < strip; ++i) std::memcpy(target + (i * width + element) * size, in + i * size, size);
      }
    });
    target += strip * width * size_of(header_.dtype);
    row += strip;
  }
}

}  // namespace netc
