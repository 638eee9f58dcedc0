#include "io/arrays/array_writer.h"

#include <algorithm>
#include <exception>

#include "io/arrays/npy_header.h"
#include "io/input_file.h"
#include "io/zip/libzip.h"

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

ArrayWriter::ArrayWriter(const std::string& path, std::vector<Member> members, bool archive)
    : file_(path), members_(std::move(members)), spool_(archive ? OutputFile::scratch_for(file_) : nullptr) {
  Index start = 0;
  for (Member& member : members_) {
    if (member.dtype == DType::BFloat16) member.dtype = DType::Float32;
    const std::string header = format_npy_header(member.dtype, member.shape);
    if (spool_) spool_->seek(start);
    (spool_ ? *spool_ : file_).write(header);
    extents_.push_back({start, checked_add(start, std::ssize(header))});
    start = checked_add(extents_.back().end, checked_multiply(element_count(member.shape), size_of(member.dtype)));
  }
}

void ArrayWriter::append(size_t member, const Tensor& rows) {
  const Tensor stored = to_row_major(rows, members_[member].dtype);
  if (spool_) spool_->seek(extents_[member].end);
  (spool_ ? *spool_ : file_).write(bytes_of(stored));
  extents_[member].end += std::ssize(bytes_of(stored));
}

void ArrayWriter::write_archive(OutputFile& seekable) {
  constexpr std::time_t kFixedTime = 315'705'600;  // In 1980, where zip's calendar begins: equal runs give equal bytes.
  spool_->close();
  ZipSink sink{seekable};
  zip_source_t* const target = zip_source_function_create(ZipSink::callback, &sink, nullptr);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(target, ZIP_TRUNCATE, nullptr), zip_discard);
  const auto require = [&](bool succeeded) {
    if (succeeded) return;
    if (sink.failure) std::rethrow_exception(sink.failure);
    Origin{file_.name(), Code::Io}.fail("cannot write the archive: {}", archive ? zip_strerror(archive.get()) : "");
  };
  require(archive != nullptr);
  for (size_t index = 0; index < members_.size(); ++index) {
    const auto [start, end] = extents_[index];
    zip_source_t* const data = zip_source_file(archive.get(), spool_->temporary_path().c_str(), start, end - start);
    require(data != nullptr);
    require(zip_file_add(archive.get(), (members_[index].name + ".npy").c_str(), data, ZIP_FL_ENC_UTF_8) >= 0);
    require(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
    require(zip_file_set_mtime(archive.get(), index, kFixedTime, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  static_cast<void>(archive.release());  // zip_close has freed it.
  spool_.reset();
}

void ArrayWriter::close() {
  if (spool_ && !file_.temporary_path().empty()) {
    write_archive(file_);
  } else if (spool_) {
    const auto whole = OutputFile::scratch_for(file_);
    write_archive(*whole);
    InputFile source(whole->temporary_path(), Code::Io);
    for (Index done = 0, size = source.make_seekable(); done < size; done += kBlock) {
      file_.write(source.text_at(done, std::min(kBlock, size - done)));
    }
  }
  file_.close();
}

}  // namespace netc
