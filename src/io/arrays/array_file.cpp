#include "io/arrays/array_file.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/bytes.h"
#include "io/zip/zip_reader.h"

namespace netc {
namespace {

constexpr Index kBlock = 16384;  // Elements converted at a time, so that they stay in cache.

class FileStream : public ByteStream {
 public:
  explicit FileStream(std::shared_ptr<InputFile> file) : ByteStream(file->origin()), file_(std::move(file)) {}

  Index read(void* target, Index count) override {
    const Index got = file_->read_at(position_, target, count);
    if (got < count) file_->check_unchanged();
    position_ += got;
    return got;
  }
  void skip(Index count) override { position_ = checked_add(position_, count); }
  Bytes view(Index offset, Index count) override { return file_->view(checked_add(position_, offset), count); }
  [[nodiscard]] std::optional<Index> remaining() const override {
    const auto size = file_->size();
    return size ? std::optional(*size - position_) : std::nullopt;
  }
  void finish() override { file_->check_unchanged(); }

 private:
  std::shared_ptr<InputFile> file_;
  Index position_ = 0;
};

/// Calls `visit` with the size of an element as a constant, so that its loops compile to plain moves.
template <class Visit>
void visit_size(DType dtype, Visit visit) {
  switch (size_of(dtype)) {
    case 1: return visit(std::integral_constant<Index, 1>());
    case 2: return visit(std::integral_constant<Index, 2>());
    case 4: return visit(std::integral_constant<Index, 4>());
    case 8: return visit(std::integral_constant<Index, 8>());
    default: return visit(std::integral_constant<Index, sizeof(long double)>());
  }
}

void swap_bytes(std::byte* elements, Index count, DType dtype) {
  visit_size(dtype, [=](auto size) {
    for (std::byte* element = elements; element != elements + count * size; element += size) {
      if constexpr (size > 8) {
        std::reverse(element, element + size);
      } else {
        std::uint64_t bits = 0;
        std::memcpy(&bits, element, size);
        bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        std::memcpy(element, &bits, size);
      }
    }
  });
}

Strides column_major_strides(const Shape& shape) {
  const Strides reversed = row_major_strides({shape.rbegin(), shape.rend()});
  return {reversed.rbegin(), reversed.rend()};
}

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

ArrayReader::ArrayReader(std::unique_ptr<ByteStream> stream)
    : stream_(std::move(stream)), header_(read_npy_header(*stream_)) {
  for (size_t axis = 1; axis < shape().size(); ++axis) row_elements_ *= shape()[axis];
  header_.column_major &= shape().size() > 1;
  const Index bytes = element_count(shape()) * size_of(dtype());
  if (const auto left = stream_->remaining(); left && *left < bytes) {
    stream_->origin.fail("the file is cut short: {} of {} takes {} bytes, but {} follow the header", to_string(shape()),
                         name_of(dtype()), bytes, *left);
  }
}

void ArrayReader::skip(Index rows) {
  if (!header_.column_major) stream_->skip(rows * row_elements_ * size_of(dtype()));
  next_row_ += rows;
}

void ArrayReader::read(Index rows, DType dtype, void* target) {
  const bool direct = dtype == header_.dtype && dtype != DType::Bool;  // A bool's byte may be any number.
  const Index count = rows * row_elements_;
  const Index step = direct || header_.column_major ? count : std::min(count, kBlock);
  if (!direct) scratch_.resize(step * size_of(header_.dtype));
  for (Index done = 0; done < count; done += step) {
    const Index part = std::min(step, count - done);
    std::byte* const out = static_cast<std::byte*>(target) + done * size_of(dtype);
    std::byte* const stored = direct ? out : scratch_.data();
    header_.column_major ? read_column_major(rows, stored) : read_row_major(part, stored);
    if (header_.big_endian) swap_bytes(stored, part, header_.dtype);
    if (!direct) convert_by_value(stored, part, dtype, out);
  }
  next_row_ += rows;
}

void ArrayReader::read_row_major(Index count, std::byte* target) {
  const Index bytes = count * size_of(dtype());
  if (stream_->read(target, bytes) < bytes) {
    stream_->origin.fail("the data ends early: the header promises {}", to_string(shape()));
  }
}

void ArrayReader::load_band(Index first_row) {
  constexpr Index kMostBytes = Index{1} << 25;
  constexpr Index kMostRows = 4000;  // Not a power of two, which would put every column in one set of the cache.
  constexpr Index kFewestRows = 64;  // With fewer, a read for each column would cost more than the network.
  const Index size = size_of(dtype());
  const Index rows = shape()[0];
  const Index wanted = std::min(kMostRows, kMostBytes / (row_elements_ * size));
  if (wanted < kFewestRows || wanted >= rows) {
    band_ = stream_->view(0, rows * row_elements_ * size);
    band_rows_ = rows;
    return;
  }
  if (!band_) band_ = allocate_bytes(wanted * row_elements_ * size);
  band_first_ = first_row;
  band_rows_ = std::min(wanted, rows - first_row);
  for (Index column = 0; column < row_elements_; ++column) {
    const Bytes part = stream_->view((column * rows + first_row) * size, band_rows_ * size);
    std::memcpy(band_.get() + column * band_rows_ * size, part.get(), band_rows_ * size);
  }
}

void ArrayReader::read_column_major(Index rows, std::byte* target) {
  constexpr Index kStrip = 16;  // Rows at a time, so that both the reads and the writes use whole cache lines.
  for (Index row = next_row_, end = next_row_ + rows; row < end;) {
    if (row >= band_first_ + band_rows_) load_band(row);
    if (columns_.empty()) columns_ = column_order(shape());
    const Index strip = std::min({kStrip, end - row, band_first_ + band_rows_ - row});
    visit_size(dtype(), [=, width = row_elements_, height = band_rows_, columns = columns_.data(),
                         top = row - band_first_, band = band_.get()](auto size) {
      for (Index element = 0; element < width; ++element) {
        const std::byte* const in = band + (columns[element] * height + top) * size;
        for (Index i = 0; i < strip; ++i) std::memcpy(target + (i * width + element) * size, in + i * size, size);
      }
    });
    target += strip * row_elements_ * size_of(dtype());
    row += strip;
  }
}

void ArrayReader::convert_by_value(const std::byte* source, Index count, DType dtype, std::byte* target) const {
  if (header_.dtype == DType::Bool && dtype == DType::Bool) {
    std::transform(source, source + count, target, [](std::byte value) { return std::byte{value != std::byte{0}}; });
    return;
  }
  convert(header_.dtype, source, dtype, target, count);
  if (is_float(dtype)) return;
  std::vector<double> before(count);
  std::vector<double> after(count);
  convert(header_.dtype, source, DType::Float64, before.data(), count);
  convert(dtype, target, DType::Float64, after.data(), count);
  const auto lost = std::ranges::mismatch(before, after).in1;
  if (lost != before.end()) stream_->origin.fail("the value {} cannot be taken as {}", *lost, name_of(dtype));
}

Tensor ArrayReader::read_all() {
  const Index count = element_count(shape());
  Bytes data = stream_->view(0, count * size_of(dtype()));
  if (header_.big_endian) {
    const Bytes copy = allocate_bytes(count * size_of(dtype()));
    convert(dtype(), data.get(), dtype(), copy.get(), count);
    swap_bytes(copy.get(), count, dtype());
    data = copy;
  }
  Strides strides = header_.column_major ? column_major_strides(shape()) : row_major_strides(shape());
  return {dtype(), shape(), std::move(strides), std::move(data)};
}

ArrayFile::ArrayFile(const std::string& path) {
  auto file = std::make_shared<InputFile>(path, Code::Data);
  if (file->is_zip()) {
    *this = ArrayFile(std::make_shared<ZipReader>(std::move(file)));
    return;
  }
  if (!file->head().starts_with(kNpyMagic)) file->fail_as_not("a .npy or .npz file");
  single_ = std::make_shared<ArrayReader>(std::make_unique<FileStream>(std::move(file)));
}

ArrayFile::ArrayFile(std::shared_ptr<ZipReader> archive) : archive_(std::move(archive)) {
  for (size_t index = 0; index < archive_->members().size(); ++index) {
    std::string name = archive_->members()[index].name;
    // Folders, and what macOS adds when it compresses one.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    if (!indices_.emplace(name, index).second) archive_->file()->origin().fail("it holds `{}` twice", printable(name));
    members_.push_back(std::move(name));
  }
}

std::shared_ptr<ArrayReader> ArrayFile::open(const std::string& member) const {
  if (single_) return single_;
  const auto found = indices_.find(member);
  if (found == indices_.end()) {
    archive_->file()->origin().fail("it has no array named `{}`, only: {}", member, printable(join(members_, ", ")));
  }
  return std::make_shared<ArrayReader>(archive_->open(found->second, member));
}

}  // namespace netc
