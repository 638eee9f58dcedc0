#include "io/zip/zip_reader.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <zip.h>

#include <algorithm>
#include <limits>

namespace netc {
namespace {

constexpr std::string_view kBadChecksum = "the data does not match its checksum";
constexpr std::string_view kBadSize = "its size is not the stated one";

}  // namespace

/// libzip verifies a member's checksum as it is read from its first byte to its last. So one stream only ever moves
/// forwards, through any bytes that the caller skips, and a second one serves reads of what that has passed.
class ZipReader::OpenMember final : public ByteSource {
 public:
  OpenMember(std::shared_ptr<ZipReader> reader, size_t index, Origin from)
      : ByteSource(std::move(from)), reader_(std::move(reader)), index_(index), member_(reader_->members_[index]) {}

  [[nodiscard]] std::optional<Index> size() const override { return member_.size; }
  [[nodiscard]] bool is_seekable() const override { return member_.method == ZIP_CM_STORE; }

  Index read_at(Index offset, void* target, Index count) override {
    count = std::clamp<Index>(member_.size - offset, 0, count);
    if (count == 0) return 0;
    if (offset < position_) {
      read_again(offset, target, count);
    } else {
      advance_to(offset);
      read_next(target, count);
    }
    return count;
  }

  Bytes view(Index offset, Index count) override {
    if (member_.method != ZIP_CM_STORE) return part_of_unpacked(offset, count);
    Bytes bytes = allocate_bytes(count);
    read_exactly(offset, bytes.get(), count);
    verify();
    return bytes;
  }

  void verify() override {
    // PyTorch writes 0 when it is told not to compute a checksum.
    const bool has_checksum = member_.checksum != 0 || member_.method != ZIP_CM_STORE;
    if (has_checksum && !verified_) {
      advance_to(member_.size);
      require_end(forwards());
      forwards_.reset();
      verified_ = true;
    }
    reader_->file_->verify();
  }

 private:
  using Stream = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

  [[nodiscard]] Stream open_stream(zip_flags_t flags = 0) const {
    Stream stream(zip_fopen_index(reader_->archive_.get(), index_, flags), zip_fclose);
    if (!stream) damaged(zip_strerror(reader_->archive_.get()));
    return stream;
  }

  zip_file_t* forwards() {
    if (!forwards_) forwards_ = open_stream();
    return forwards_.get();
  }

  Index read_some(zip_file_t* stream, void* target, Index count) const {
    const Index got = zip_fread(stream, target, count);
    if (got >= 0) return got;
    const bool is_mismatch = zip_error_code_zip(zip_file_get_error(stream)) == ZIP_ER_CRC;
    damaged(is_mismatch ? kBadChecksum : zip_file_strerror(stream));
  }

  /// A block at a time, so that the bytes are still in cache when libzip adds them to the checksum.
  void read_all(zip_file_t* stream, void* target, Index count) const {
    for (Index done = 0; done < count; done += kBlock) {
      const Index wanted = std::min(kBlock, count - done);
      if (read_some(stream, static_cast<char*>(target) + done, wanted) < wanted) damaged(kBadSize);
    }
  }

  /// libzip compares the checksum when a read meets the end.
  void require_end(zip_file_t* stream) const {
    char beyond = 0;
    if (read_some(stream, &beyond, 1) > 0) damaged(kBadSize);
  }

  void read_next(void* target, Index count) {
    read_all(forwards(), target, count);
    position_ += count;
  }

  void advance_to(Index end) {
    std::vector<char> skipped;
    while (position_ < end) {
      skipped.resize(std::min(kBlock, end - position_));
      read_next(skipped.data(), std::ssize(skipped));
    }
  }

  void read_again(Index offset, void* target, Index count) {
    if (!seeking_) seeking_ = open_stream();
    if (zip_fseek(seeking_.get(), offset, SEEK_SET) != 0) damaged(zip_file_strerror(seeking_.get()));
    read_all(seeking_.get(), target, count);
  }

  Bytes part_of_unpacked(Index offset, Index count) {
    if (reader_->unpacked_index_ != index_) {
      forget_unpacked();
      reader_->unpacked_ = member_.method == ZIP_CM_DEFLATE ? inflate() : unpack();
      reader_->unpacked_index_ = index_;
    }
    verified_ = true;
    Bytes part = advanced(reader_->unpacked_, offset);
    if (offset + count == member_.size) forget_unpacked();  // No later part can follow.
    return part;
  }

  void forget_unpacked() {
    reader_->unpacked_index_.reset();
    reader_->unpacked_.reset();
  }

  [[nodiscard]] Bytes inflate() const {
    const Bytes packed = allocate_bytes(member_.packed_size);
    read_all(open_stream(ZIP_FL_COMPRESSED).get(), packed.get(), member_.packed_size);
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
  [[nodiscard]] Bytes unpack() const {
    const Stream stream = open_stream();
    Bytes whole = allocate_bytes(member_.size);
    read_all(stream.get(), whole.get(), member_.size);
    require_end(stream.get());
    return whole;
  }

  [[noreturn]] void damaged(std::string_view reason) const {
    reader_->file_->verify();  // The likelier cause.
    origin.fail("the archive is damaged: {}", reason);
  }

  std::shared_ptr<ZipReader> reader_;
  size_t index_;
  const Member& member_;
  Stream forwards_{nullptr, nullptr};
  Index position_ = 0;  ///< Of `forwards_`.
  Stream seeking_{nullptr, nullptr};
  bool verified_ = false;
};

ZipReader::ZipReader(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
  const Origin& origin = file_->origin;
  const Index file_size = file_->make_seekable();
  std::FILE* const stream = fdopen(fcntl(file_->descriptor(), F_DUPFD_CLOEXEC, 0), "rb");
  if (stream == nullptr) origin.fail_to("open the file");
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_filep_create(stream, 0, file_size, &error);
  zip_t* const archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
  if (archive == nullptr) {
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    zip_source_free(source);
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

// An archive's last record says where the one before it lies, counting from the archive's own start. If that is not
// where it lies in the file, another archive came first. The offsets are those of APPNOTE.TXT, 4.3.14 to 4.3.16.
void ZipReader::require_nothing_after() const {
  constexpr size_t kEndRecord = 22;
  constexpr size_t kZip64Locator = 20;
  constexpr size_t kZip64Record = 56;
  constexpr Index kLongestTail = kZip64Locator + kEndRecord + 0xFFFF;  // With the longest comment.
  const Index size = file_->size().value();
  const Index start = std::max<Index>(size - kLongestTail, 0);
  const std::string tail = file_->text_at(start, size - start);
  const size_t end = tail.rfind("PK\5\6", tail.size() - kEndRecord);
  const auto number = [&](size_t at, size_t width) { return little_endian(std::string_view(tail).substr(at, width)); };
  if (end != std::string::npos && end + kEndRecord + number(end + 20, 2) == tail.size()) {
    const bool is_zip64 = end >= kZip64Locator && tail.compare(end - kZip64Locator, 4, "PK\6\7") == 0;
    const std::uint64_t stated_end = is_zip64 ? number(end - kZip64Locator + 8, 8) + kZip64Record + kZip64Locator
                                              : number(end + 16, 4) + number(end + 12, 4);
    if (stated_end == start + end) return;
  }
  file_->origin.fail("more bytes follow the archive; save all the arrays in one");
}

std::shared_ptr<ByteSource> ZipReader::open(size_t index, std::string_view label) {
  const Origin origin{formatted("{}[{}]", file_->origin.name, printable(label)), file_->origin.code};
  return std::make_shared<OpenMember>(shared_from_this(), index, origin);
}

}  // namespace netc
