#include "io/zip/zip_reader.h"

#include <fcntl.h>
#include <libdeflate.h>

#include <algorithm>
#include <limits>

#include "io/zip/libzip.h"

namespace netc {
namespace {

constexpr std::string_view kBadChecksum = "the data does not match its checksum";
constexpr std::string_view kBadSize = "its size is not the stated one";

}  // namespace

class ZipReader::OpenMember : public ByteSource {
 public:
  OpenMember(std::shared_ptr<ZipReader> reader, size_t index, Origin from)
      : ByteSource(std::move(from)), reader_(std::move(reader)), index_(index), member_(reader_->members_[index]) {}

  [[nodiscard]] std::optional<Index> size() const override { return member_.size; }

 protected:
  using Stream = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

  [[nodiscard]] InputFile& file() const { return *reader_->file_; }

  [[nodiscard]] Stream open_stream(zip_flags_t flags) const {
    Stream stream(zip_fopen_index(reader_->archive_.get(), index_, flags), zip_fclose);
    if (!stream) damaged(zip_strerror(reader_->archive_.get()));
    return stream;
  }

  /// libzip does not say where a member's bytes begin, but its source stands just past what was read.
  Index start() {
    if (!member_.start) {
      const Stream packed = open_stream(ZIP_FL_COMPRESSED);
      char first = 0;
      const Index got = zip_fread(packed.get(), &first, 1);
      const Index past = zip_source_tell(reader_->source_);
      if (got < 0 || past < got) damaged(zip_file_strerror(packed.get()));
      member_.start = past - got;
    }
    return *member_.start;
  }

  /// Reads whatever lies between `position_` and `end`, so that the checksum takes it in.
  void advance_to(Index end) {
    for (std::vector<char> block; position_ < end;) {
      block.resize(std::min(kBlock, end - position_));
      read_exactly(position_, block.data(), std::ssize(block));
    }
  }

  [[noreturn]] void damaged(std::string_view reason) const {
    file().verify();  // The likelier cause.
    origin.fail("the archive is damaged: {}", reason);
  }

  std::shared_ptr<ZipReader> reader_;
  size_t index_;
  Member& member_;
  Index position_ = 0;  ///< How many bytes have gone into the checksum.
};

/// A range of the file.
class ZipReader::StoredMember final : public OpenMember {
 public:
  using OpenMember::OpenMember;

  [[nodiscard]] bool is_seekable() const override { return true; }

  Index read_at(Index offset, void* target, Index count) override {
    count = std::clamp<Index>(member_.size - offset, 0, count);
    file().read_exactly(start() + offset, target, count);
    add_to_checksum(offset, static_cast<const std::byte*>(target), count);
    return count;
  }

  Bytes view(Index offset, Index count) override {
    Bytes bytes = file().view(start() + offset, count);
    add_to_checksum(offset, bytes.get(), count);
    compare_checksum();
    return bytes;
  }

  void verify() override {
    compare_checksum();
    file().verify();
  }

 private:
  /// PyTorch writes 0 when it is told not to compute one.
  [[nodiscard]] bool has_checksum() const { return member_.checksum != 0; }

  void add_to_checksum(Index offset, const std::byte* bytes, Index count) {
    if (!has_checksum() || offset + count <= position_) return;
    advance_to(offset);
    checksum_ = libdeflate_crc32(checksum_, bytes + (position_ - offset), offset + count - position_);
    position_ = offset + count;
  }

  void compare_checksum() {
    if (!has_checksum()) return;
    advance_to(member_.size);
    if (checksum_ != member_.checksum) damaged(kBadChecksum);
  }

  std::uint32_t checksum_ = 0;
};

class ZipReader::CompressedMember final : public OpenMember {
 public:
  using OpenMember::OpenMember;

  [[nodiscard]] bool is_seekable() const override { return false; }

  Index read_at(Index offset, void* target, Index count) override {
    if (!stream_) stream_ = open_stream(0);
    advance_to(offset);
    const Index got = zip_fread(stream_.get(), target, count);
    if (got < 0) {
      const bool mismatch = zip_error_code_zip(zip_file_get_error(stream_.get())) == ZIP_ER_CRC;
      damaged(mismatch ? kBadChecksum : zip_file_strerror(stream_.get()));
    }
    position_ += got;
    if (position_ > member_.size || (got < count && position_ < member_.size)) damaged(kBadSize);
    return got;
  }

  Bytes view(Index offset, Index count) override {
    if (reader_->unpacked_index_ != index_) {
      forget_unpacked();
      reader_->unpacked_ = member_.method == ZIP_CM_DEFLATE ? inflate() : read_through();
      reader_->unpacked_index_ = index_;
    }
    verified_ = true;
    Bytes part = advanced(reader_->unpacked_, offset);
    if (offset + count == member_.size) forget_unpacked();  // No later part can follow.
    return part;
  }

  void verify() override {
    // libzip compares the checksum when a read meets the end.
    char beyond = 0;
    if (!verified_) read_at(member_.size, &beyond, 1);
    verified_ = true;
    file().verify();
  }

 private:
  void forget_unpacked() {
    reader_->unpacked_index_.reset();
    reader_->unpacked_.reset();
  }

  Bytes inflate() {
    const Bytes packed = file().view(start(), member_.packed_size);
    Bytes whole = allocate_bytes(member_.size);
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!decompressor) throw std::bad_alloc();
    const libdeflate_result result = libdeflate_deflate_decompress(
        decompressor.get(), packed.get(), member_.packed_size, whole.get(), member_.size, nullptr);
    if (result != LIBDEFLATE_SUCCESS) damaged(result == LIBDEFLATE_BAD_DATA ? "its data does not inflate" : kBadSize);
    if (libdeflate_crc32(0, whole.get(), member_.size) != member_.checksum) damaged(kBadChecksum);
    return whole;
  }

  /// For the rarer methods, such as bzip2.
  Bytes read_through() {
    CompressedMember afresh(reader_, index_, origin);
    Bytes whole = allocate_bytes(member_.size);
    afresh.read_exactly(0, whole.get(), member_.size);
    afresh.verify();
    return whole;
  }

  Stream stream_{nullptr, nullptr};
  bool verified_ = false;
};

ZipReader::ZipReader(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
  const Origin& origin = file_->origin;
  const Index file_size = file_->make_seekable();
  std::FILE* const stream = fdopen(fcntl(file_->descriptor(), F_DUPFD_CLOEXEC, 0), "rb");
  if (stream == nullptr) origin.fail_to("open the file");
  zip_error_t error;
  zip_error_init(&error);
  source_ = zip_source_filep_create(stream, 0, file_size, &error);
  zip_t* const archive = source_ != nullptr ? zip_open_from_source(source_, ZIP_RDONLY, &error) : nullptr;
  if (archive == nullptr) {
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    zip_source_free(source_);
    origin.fail("the archive is damaged or cut short: {}", reason);
  }
  archive_.reset(archive, zip_discard);

  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive, index, 0, &status) != 0 || status.size > std::numeric_limits<Index>::max()) {
      origin.fail("the archive's list of members is damaged");
    }
    const zip_uint64_t packed_size = status.comp_method == ZIP_CM_STORE ? status.size : status.comp_size;
    if (packed_size > static_cast<zip_uint64_t>(file_size)) origin.fail("the archive is cut short");
    members_.push_back({status.name, static_cast<Index>(status.size), static_cast<Index>(packed_size),
                        status.comp_method, status.crc});
  }
}

std::shared_ptr<ByteSource> ZipReader::open(size_t index, std::string_view label) {
  const Origin origin{formatted("{}[{}]", file_->origin.name, printable(label)), file_->origin.code};
  if (members_[index].method == ZIP_CM_STORE) return std::make_shared<StoredMember>(shared_from_this(), index, origin);
  return std::make_shared<CompressedMember>(shared_from_this(), index, origin);
}

}  // namespace netc
