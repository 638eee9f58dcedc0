#include "io/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/unicode.h"
#include "io/output_file.h"
#include "io/signals.h"

namespace netc {
namespace {

constexpr Index kHeadSize = 64;
constexpr Index kWorthMapping = Index{1} << 16;  // Below it, a copy costs less than mapping and unmapping.

thread_local ReadLog* current_log = nullptr;

/// Only equality matters, so the sum may wrap.
std::uint64_t modification_time(const struct stat& status) {
  return static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
}

}  // namespace

InputFile::InputFile(const std::string& path, Code code)
    : ByteSource({path == "-" ? "standard input" : path, code}),
      file_(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"), std::fclose) {
  if (!file_) origin.fail_to("open the file");
  if (struct stat status{}; current_log != nullptr && fstat(descriptor(), &status) == 0 && S_ISREG(status.st_mode)) {
    current_log->names_.emplace(FileId{status.st_dev, status.st_ino}, origin.name);
  }
  // A file that was inherited partly read counts as a pipe.
  if (lseek(descriptor(), 0, SEEK_CUR) == 0) record_status();
  head_.resize(kHeadSize);
  head_.resize(read_fully(0, head_.data(), kHeadSize));
}

InputFile::InputFile(ByteSource& stream, Index offset)
    : ByteSource(stream.origin), file_(temporary_copy(stream, offset)) {
  record_status();
}

InputFile::Handle InputFile::temporary_copy(ByteSource& stream, Index offset) {
  const auto require = [&](bool succeeded) {
    if (!succeeded) stream.origin.fail_to("copy the stream to a temporary file");
  };
  // std::tmpfile would ignore TMPDIR.
  std::string path = temporary_folder(stream.origin) + "/.netc-XXXXXX";
  const int created = mkostemp(path.data(), O_CLOEXEC);
  require(created >= 0 && unlink(path.c_str()) == 0);
  Handle copy(fdopen(created, "w+b"), std::fclose);
  require(copy != nullptr);
  std::vector<char> block(kBlock);
  for (Index got = kBlock; got == kBlock; offset += got) {
    got = stream.read_at(offset, block.data(), kBlock);
    require(std::fwrite(block.data(), 1, got, copy.get()) == static_cast<size_t>(got));
  }
  require(std::fflush(copy.get()) == 0);
  stream.verify();
  return copy;
}

void InputFile::record_status() {
  struct stat status {};
  if (fstat(descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  size_ = status.st_size;
  modified_ = modification_time(status);
}

void InputFile::fail_as_not(std::string_view wanted) const {
  if (head_.empty()) origin.fail("expected {}, but it is empty", wanted);
  if (head_.starts_with("version https://git-lfs")) {
    origin.fail("this is a Git LFS pointer, not the file that it stands for; fetch that with `git lfs pull`");
  }
  if (head_.starts_with("<!") || head_.starts_with("<html")) {
    origin.fail("expected {}, but this is a web page; a download may have failed", wanted);
  }
  if (head_.starts_with("\x1f\x8b")) origin.fail("expected {}, but this is compressed with gzip; unpack it", wanted);
  origin.fail("expected {}, but it does not begin like one", wanted);
}

Index InputFile::make_seekable() {
  if (!size_) {
    file_ = temporary_copy(*this, 0);
    record_status();
  }
  return size_.value();
}

Index InputFile::read_fully(Index offset, char* target, Index count) {
  Index done = 0;
  while (done < count) {
    const Index got = size_ ? pread(descriptor(), target + done, count - done, offset + done)
                            : read(descriptor(), target + done, count - done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) origin.fail_to("read the file");
    done += std::max<Index>(got, 0);
  }
  if (!size_) consumed_ += done;
  return done;
}

Index InputFile::read_at(Index offset, void* target, Index count) {
  char* const bytes = static_cast<char*>(target);
  const Index held = offset < std::ssize(head_) ? head_.copy(bytes, count, offset) : 0;
  for (std::vector<char> skipped; !size_ && consumed_ < offset;) {
    skipped.resize(std::min(kBlock, offset - consumed_));
    if (read_fully(consumed_, skipped.data(), std::ssize(skipped)) == 0) return 0;
  }
  const Index got = held + read_fully(offset + held, bytes + held, count - held);
  if (got < count) verify();
  return got;
}

Bytes InputFile::view(Index offset, Index count) {
  if (size_ && count > *size_ - offset) origin.fail("the file is cut short");
  if (!size_ || count < kWorthMapping || !may_map_files()) {
    Bytes copy = allocate_bytes(count);
    read_exactly(offset, copy.get(), count);
    return copy;
  }
  verify();
  const Index lead = offset % sysconf(_SC_PAGESIZE);
  const size_t length = lead + count;
  void* const pages = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor(), offset - lead);
  if (pages == MAP_FAILED) origin.fail_to("map the file");
  return {static_cast<std::byte*>(pages) + lead, [=](std::byte*) { munmap(pages, length); }};
}

void InputFile::verify() {
  if (!size_) return;
  struct stat status {};
  const int error = file_ ? fstat(descriptor(), &status) : stat(closed_path_.c_str(), &status);
  if (error != 0) origin.fail_to("read the file");
  if (status.st_size < *size_) {
    origin.fail("the file shrank from {} to {} bytes while it was being read", *size_, status.st_size);
  }
  if (modification_time(status) != modified_) origin.fail("the file was changed while it was being read");
}

const std::string& InputFile::close() {
  closed_path_ = std::filesystem::absolute(origin.name);
  file_.reset();
  return closed_path_;
}

ReadLog::ReadLog() : outer_(std::exchange(current_log, this)) {}
ReadLog::~ReadLog() { current_log = outer_; }

std::optional<std::string> ReadLog::name_of(FileId file) const {
  const auto found = names_.find(file);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

std::string read_bytes(const std::string& path, size_t most) {
  InputFile file(path, Code::Io);
  std::string bytes;
  char block[1 << 14];
  for (Index got = sizeof block; got == sizeof block && bytes.size() <= most;) {
    got = file.read_at(std::ssize(bytes), block, sizeof block);
    bytes.append(block, got);
  }
  return bytes;
}

std::vector<std::string> read_lines(const std::string& path, Code code) {
  constexpr size_t kLongest = size_t{64} << 20;
  const Origin origin{path, code};
  const std::string bytes = read_bytes(path, kLongest);
  if (bytes.size() > kLongest) origin.fail("the file is larger than 64 MiB");
  if (is_utf16(bytes)) origin.fail("the file is UTF-16 text; save it as UTF-8");
  std::vector<std::string> lines(1);
  for (std::string_view rest = without_byte_order_mark(bytes); !rest.empty();) {
    const Character next = first_character(rest);
    if (next.code == 0 || next.code == kNotUtf8) {
      origin.fail("line {} is not UTF-8 text; save the file as UTF-8", lines.size());
    }
    if (next.code == '\n' || next.code == '\r') {
      lines.emplace_back();
    } else {
      lines.back() += rest.substr(0, next.size);
    }
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : next.size);
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace netc
