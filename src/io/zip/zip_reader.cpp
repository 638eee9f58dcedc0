#include "io/zip/zip_reader.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "io/zip/libzip.h"

namespace netc {

class ZipReader::Stream : public ByteStream {
 public:
  Stream(std::shared_ptr<ZipReader> archive, size_t index, Origin from)
      : ByteStream(std::move(from)),
        reader_(std::move(archive)),
        index_(index),
        size_(reader_->members_[index].size),
        member_(zip_fopen_index(reader_->archive_.get(), index, 0), zip_fclose) {
    if (!member_) damaged(zip_strerror(reader_->archive_.get()));
  }

  Index read(void* target, Index count) override {
    const Index got = zip_fread(member_.get(), target, count);
    if (got < 0) damaged(zip_file_strerror(member_.get()));
    position_ += got;
    if (position_ > size_ || (got < count && position_ < size_)) damaged("its size is not the stated one");
    return got;
  }

  void skip(Index count) override {
    constexpr Index kBlock = Index{1} << 18;
    std::vector<char> block(std::min(count, kBlock));
    for (; count > 0; count -= kBlock) read(block.data(), std::min(count, kBlock));
  }

  Bytes view(Index offset, Index count) override {
    viewed_ = true;
    return reader_->view(index_, position_ + offset, count);
  }

  [[nodiscard]] std::optional<Index> remaining() const override { return size_ - position_; }

  // libzip compares the checksum when a read meets the end.
  void finish() override {
    if (!viewed_) {
      skip(size_ - position_);
      char beyond = 0;
      read(&beyond, 1);
    }
    reader_->file_->check_unchanged();
  }

 private:
  [[noreturn]] void damaged(std::string_view reason) const {
    reader_->file_->check_unchanged();
    const bool mismatch = member_ && zip_error_code_zip(zip_file_get_error(member_.get())) == ZIP_ER_CRC;
    origin.fail("the archive is damaged: {}", mismatch ? "the data does not match its checksum" : reason);
  }

  std::shared_ptr<ZipReader> reader_;
  size_t index_;
  Index size_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_;
  Index position_ = 0;
  bool viewed_ = false;
};

ZipReader::ZipReader(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
  const Origin& origin = file_->origin();
  const Index file_size = file_->make_seekable();
  std::FILE* const stream = fdopen(dup(file_->descriptor()), "rb");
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
    const bool compressed = status.comp_method != ZIP_CM_STORE;
    if (!compressed && static_cast<Index>(status.size) > file_size) origin.fail("the archive is cut short");
    // PyTorch writes a checksum of 0 when it is told not to compute one.
    members_.push_back({status.name, static_cast<Index>(status.size), compressed, status.crc != 0});
  }
}

std::unique_ptr<ByteStream> ZipReader::open(size_t index, std::string_view label) {
  const Origin& origin = file_->origin();
  return std::make_unique<Stream>(shared_from_this(), index,
                                  Origin{formatted("{}[{}]", origin.name, printable(label)), origin.code});
}

void ZipReader::verify(size_t index) {
  Member& member = members_[index];
  const auto stream = open(index, member.name);
  // libzip does not say where a member lies, but its source stands just past what was read.
  constexpr Index kProbe = 256;
  std::string start(std::min(member.size, kProbe), '\0');
  stream->read(start.data(), std::ssize(start));
  const Index position = zip_source_tell(source_) - std::ssize(start);
  if (position >= 0 && file_->text_at(position, std::ssize(start)) == start) member.position = position;
  if (member.has_checksum) stream->finish();
  member.verified = true;
}

Bytes ZipReader::view(size_t index, Index offset, Index count) {
  const Member& member = members_[index];
  if (!member.compressed && !member.verified) verify(index);
  if (member.position) return file_->view(*member.position + offset, count);
  if (unpacked_index_ != index) {
    unpacked_index_.reset();
    unpacked_.reset();
    const auto stream = open(index, member.name);
    unpacked_ = allocate_bytes(member.size);
    stream->read(unpacked_.get(), member.size);
    stream->finish();
    unpacked_index_ = index;
  }
  return advanced(unpacked_, offset);
}

}  // namespace netc
