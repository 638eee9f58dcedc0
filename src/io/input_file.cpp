#include "io/input_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/system.h"
#include "base/tensor.h"
#include "io/signals.h"

namespace netc {
namespace {

constexpr Index kHeadSize = 64;
constexpr Index kPipeBlock = Index{1} << 16;
constexpr Index kWorthMapping = Index{1} << 16;  // Below it, a copy costs less than mapping and unmapping.

Index modification_time(const struct stat& status) {
  // Only equality matters, so the sum may wrap.
  return static_cast<Index>(static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec);
}

}  // namespace

Bytes allocate_bytes(Index count) {
  constexpr Index kWorthHugePages = Index{1} << 22;
  return count < kWorthHugePages ? Tensor::allocate(DType::UInt8, {count}).data : allocate_pages(count);
}

InputFile::InputFile(const std::string& path, Code code) : origin_{path == "-" ? "standard input" : path, code} {
  file_.reset(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"));
  if (!file_) origin_.fail_to("open the file");
  if (lseek(descriptor(), 0, SEEK_CUR) == 0) record_status();
  head_.resize(kHeadSize);
  head_.resize(read_fully(head_.data(), kHeadSize, size_ ? std::optional<Index>(0) : std::nullopt));
}

void InputFile::record_status() {
  struct stat status {};
  if (fstat(descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  size_ = status.st_size;
  modified_ = modification_time(status);
}

void InputFile::fail_as_not(std::string_view wanted) const {
  if (head_.empty()) origin_.fail("expected {}, but it is empty", wanted);
  if (head_.starts_with("version https://git-lfs")) {
    origin_.fail("this is a Git LFS pointer, not the file that it stands for; fetch that with `git lfs pull`");
  }
  if (head_.starts_with("<!") || head_.starts_with("<html")) {
    origin_.fail("expected {}, but this is a web page; a download may have failed", wanted);
  }
  if (head_.starts_with("\x1f\x8b")) origin_.fail("expected {}, but this is compressed with gzip; unpack it", wanted);
  origin_.fail("expected {}, but it does not begin like one", wanted);
}

Index InputFile::read_fully(void* target, Index count, std::optional<Index> offset) {
  Index done = 0;
  while (done < count) {
    char* const next = static_cast<char*>(target) + done;
    const Index got =
        offset ? pread(descriptor(), next, count - done, *offset + done) : read(descriptor(), next, count - done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) origin_.fail_to("read the file");
    done += std::max<Index>(got, 0);
  }
  if (!offset) consumed_ += done;
  return done;
}

Index InputFile::read_at(Index offset, void* target, Index count) {
  const Index held = offset < std::ssize(head_) ? head_.copy(static_cast<char*>(target), count, offset) : 0;
  if (held == count) return held;
  char* const rest = static_cast<char*>(target) + held;
  if (size_) return held + read_fully(rest, count - held, offset + held);
  for (std::vector<char> skipped; consumed_ < offset;) {
    skipped.resize(std::min(kPipeBlock, offset - consumed_));
    if (read_fully(skipped.data(), std::ssize(skipped), std::nullopt) == 0) return 0;
  }
  return held + read_fully(rest, count - held, std::nullopt);
}

void InputFile::read_exactly(Index offset, void* target, Index count) {
  if (read_at(offset, target, count) == count) return;
  check_unchanged();
  origin_.fail("the file is cut short");
}

std::string InputFile::text_at(Index offset, Index count) {
  std::string text(count, '\0');
  read_exactly(offset, text.data(), count);
  return text;
}

Index InputFile::make_seekable() {
  if (size_) return *size_;
  decltype(file_) copy(std::tmpfile(), std::fclose);
  const auto require = [&](bool succeeded) {
    if (!succeeded) origin_.fail_to("copy the stream to a temporary file");
  };
  // What has been read already stays a hole, so that offsets hold.
  require(copy && std::fwrite(head_.data(), 1, head_.size(), copy.get()) == head_.size());
  require(std::fflush(copy.get()) == 0 && ftruncate(fileno(copy.get()), consumed_) == 0);
  require(fseeko(copy.get(), consumed_, SEEK_SET) == 0);
  std::vector<char> block(kPipeBlock);
  while (const size_t got = read_fully(block.data(), kPipeBlock, std::nullopt)) {
    require(std::fwrite(block.data(), 1, got, copy.get()) == got);
  }
  require(std::fflush(copy.get()) == 0);
  file_ = std::move(copy);
  record_status();
  return consumed_;
}

Bytes InputFile::view(Index offset, Index count) {
  if (count > make_seekable() - offset) origin_.fail("the file is cut short");
  if (count < kWorthMapping) {
    Bytes copy = allocate_bytes(count);
    read_exactly(offset, copy.get(), count);
    return copy;
  }
  check_unchanged();
  const Index lead = offset % sysconf(_SC_PAGESIZE);
  const size_t length = lead + count;
  void* const pages = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor(), offset - lead);
  if (pages == MAP_FAILED) origin_.fail_to("map the file");
  return {static_cast<std::byte*>(pages) + lead, [=](std::byte*) { munmap(pages, length); }};
}

void InputFile::check_unchanged() const {
  if (!size_) return;
  struct stat status {};
  if (fstat(descriptor(), &status) != 0) origin_.fail_to("read the file");
  if (status.st_size < *size_) {
    origin_.fail("the file shrank from {} to {} bytes while it was being read", *size_, status.st_size);
  }
  if (modification_time(status) != modified_) origin_.fail("the file was changed while it was being read");
  if (mapped_page_was_lost()) fail(Code::Io, "part of a mapped file could not be read; its disk may be failing");
}

}  // namespace netc
