#include "io/arrays/array_writer.h"

#include "io/arrays/npy_header.h"

namespace netc {

ArrayWriter::ArrayWriter(const std::string& path, const std::vector<Member>& members, bool archive)
    : file_(path), spool_(archive ? OutputFile::scratch_for(file_) : nullptr) {
  Index start = 0;
  for (const Member& member : members) {
    dtypes_.push_back(member.dtype == DType::BFloat16 ? DType::Float32 : member.dtype);
    entries_.push_back({member.name + ".npy", start, start});
    write(entries_.back(), format_npy_header(dtypes_.back(), member.shape));
    start = checked_add(entries_.back().end, byte_size(member.shape, dtypes_.back()));
  }
}

void ArrayWriter::append(size_t member, const Tensor& rows) {
  write(entries_[member], bytes_of(to_row_major(rows, dtypes_[member])));
}

void ArrayWriter::write(ZipEntry& entry, std::string_view bytes) {
  if (spool_) spool_->seek(entry.end);
  (spool_ ? *spool_ : file_).write(bytes);
  entry.end = checked_add(entry.end, std::ssize(bytes));
}

void ArrayWriter::close() {
  if (spool_) {
    spool_->close();
    write_zip(file_, spool_->temporary_path(), entries_);
    spool_.reset();
  }
  file_.close();
}

}  // namespace netc
