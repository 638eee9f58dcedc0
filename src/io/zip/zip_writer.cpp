#include "io/zip/zip_writer.h"

#include <zip.h>

#include <algorithm>
#include <exception>

#include "io/input_file.h"

namespace netc {
namespace {

constexpr Index kBlock = Index{1} << 18;

/// Where libzip writes a new archive. Given a path instead, it would make a temporary file that outlives a signal.
struct ZipSink {
  OutputFile& file;
  std::string pending;  ///< libzip writes in small pieces.
  Index position = 0;
  Index size = 0;
  zip_error_t error{};
  std::exception_ptr failure;

  void flush() {
    file.write(pending);
    pending.clear();
  }

  zip_int64_t handle(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = 0;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error, data, length);
      case ZIP_SOURCE_TELL_WRITE: return position;
      case ZIP_SOURCE_SEEK_WRITE:
        flush();
        position = zip_source_seek_compute_offset(position, size, data, length, &error);
        file.seek(position);
        return 0;
      case ZIP_SOURCE_WRITE:
        pending.append(static_cast<const char*>(data), length);
        position += static_cast<Index>(length);
        size = std::max(size, position);
        if (std::ssize(pending) >= kBlock) flush();
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_COMMIT_WRITE: flush(); return 0;
      default: return 0;
    }
  }

  static zip_int64_t callback(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& sink = *static_cast<ZipSink*>(self);
    try {
      return sink.handle(data, length, command);
    } catch (...) {  // It must not unwind through C.
      sink.failure = std::current_exception();
      zip_error_set(&sink.error, ZIP_ER_WRITE, 0);
      return -1;
    }
  }
};

}  // namespace

ZipWriter::ZipWriter(OutputFile& file) : output_(file), gathered_(OutputFile::scratch_for(file)) {}

void ZipWriter::add_member(std::string name, Index size) {
  members_.push_back({std::move(name), reserved_, reserved_});
  reserved_ = checked_add(reserved_, size);
}

void ZipWriter::append(size_t member, std::string_view bytes) {
  gathered_->seek(members_[member].end);
  gathered_->write(bytes);
  members_[member].end += std::ssize(bytes);
}

void ZipWriter::write_archive(OutputFile& file) const {
  // Noon on 2 January 1980, in zip's own form, which has no time zone. So equal results are equal bytes everywhere.
  constexpr zip_uint16_t kTime = 12 << 11;
  constexpr zip_uint16_t kDate = 1 << 5 | 2;
  ZipSink sink{file};
  zip_source_t* const target = zip_source_function_create(ZipSink::callback, &sink, nullptr);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(target, ZIP_TRUNCATE, nullptr), zip_discard);
  const auto require = [&](bool succeeded) {
    if (succeeded) return;
    if (sink.failure) std::rethrow_exception(sink.failure);
    Origin{file.name(), Code::Io}.fail("cannot write the archive: {}", archive ? zip_strerror(archive.get()) : "");
  };
  require(archive != nullptr);
  for (const auto& [name, start, end] : members_) {
    zip_source_t* const data = zip_source_file(archive.get(), gathered_->temporary_path().c_str(), start, end - start);
    require(data != nullptr);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), data, ZIP_FL_ENC_UTF_8);
    require(index >= 0);
    require(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
    require(zip_file_set_dostime(archive.get(), index, kTime, kDate, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  static_cast<void>(archive.release());  // zip_close has freed it.
}

void ZipWriter::finish() {
  if (output_.is_seekable()) return write_archive(output_);
  // libzip goes back to fill in each member's header, which a pipe does not allow.
  const auto copy = OutputFile::scratch_for(output_);
  write_archive(*copy);
  InputFile archive(copy->temporary_path(), Code::Io);
  for (Index done = 0, size = archive.size().value(); done < size; done += kBlock) {
    output_.write(archive.text_at(done, std::min(kBlock, size - done)));
  }
}

}  // namespace netc
