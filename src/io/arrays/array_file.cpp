#include "io/arrays/array_file.h"

#include "io/zip/zip_reader.h"

namespace netc {

ArrayFile::ArrayFile(const std::string& path) {
  auto file = std::make_shared<InputFile>(path, Code::Data);
  if (file->is_zip()) {
    *this = ArrayFile(std::make_shared<ZipReader>(std::move(file)));
    archive_->require_nothing_after();
    return;
  }
  if (!file->head().starts_with(kNpyMagic)) file->fail_as_not("a .npy or .npz file");
  single_ = std::make_shared<ArrayReader>(std::move(file));
}

ArrayFile::ArrayFile(std::shared_ptr<ZipReader> archive) : archive_(std::move(archive)) {
  for (size_t index = 0; index < archive_->members().size(); ++index) {
    std::string name = archive_->members()[index].name;
    // Folders, and what macOS adds when it compresses one.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    if (!indices_.emplace(name, index).second) archive_->file()->origin.fail("it holds `{}` twice", printable(name));
    members_.push_back(std::move(name));
  }
}

std::shared_ptr<ArrayReader> ArrayFile::open(const std::string& member) const {
  if (single_) return single_;
  const auto found = indices_.find(member);
  if (found == indices_.end()) {
    archive_->file()->origin.fail("it has no array named `{}`, only: {}", member, printable(join(members_, ", ")));
  }
  return std::make_shared<ArrayReader>(archive_->open(found->second, member));
}

}  // namespace netc
