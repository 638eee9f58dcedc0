#include "io/arrays/array_writer.h"

#include "io/arrays/npy_header.h"

namespace netc {

ArrayWriter::ArrayWriter(const std::string& path, const std::vector<Member>& members, bool archive) : file_(path) {
  if (archive) archive_.emplace(file_);
  for (size_t index = 0; index < members.size(); ++index) {
    const Member& member = members[index];
    const DType dtype = dtypes_.emplace_back(member.dtype == DType::BFloat16 ? DType::Float32 : member.dtype);
    const std::string header = format_npy_header(dtype, member.shape);
    const Index size = checked_add(std::ssize(header), byte_size(member.shape, dtype));
    if (archive_) archive_->add_member(member.name + ".npy", size);
    write(index, header);
  }
}

void ArrayWriter::append(size_t member, const Tensor& rows) {
  write(member, bytes_of(to_row_major(rows, dtypes_[member])));
}

void ArrayWriter::write(size_t member, std::string_view bytes) {
  archive_ ? archive_->append(member, bytes) : file_.write(bytes);
}

void ArrayWriter::close() {
  if (archive_) archive_->finish();
  archive_.reset();
  file_.close();
}

}  // namespace netc
