#include "io/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "io/signals.h"

namespace netc {
namespace {

namespace fs = std::filesystem;

/// The descriptor that a path such as /dev/fd/3 names. Opening it anew would lose its offset and its append mode.
std::optional<int> descriptor_named(const fs::path& path) {
  if (path == "-") return STDOUT_FILENO;
  std::error_code ignored;
  const std::string name = path.filename();
  int number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  const bool numeric = error == std::errc() && end == name.data() + name.size();
  return numeric && fs::equivalent(path.parent_path(), "/dev/fd", ignored) ? std::optional(number) : std::nullopt;
}

/// Unlike fs::canonical, it follows a link whose target does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int count = 0; count < kMostLinks && !descriptor_named(path); ++count) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

std::string temporary_folder(const Origin& origin) {
  std::error_code error;
  std::string folder = fs::temp_directory_path(error);
  if (error) Origin{origin.name, Code::Io}.fail("cannot make a temporary file in TMPDIR: {}", error.message());
  return folder;
}

bool is_standard_output(const std::string& path) { return descriptor_named(follow_links(path)) == STDOUT_FILENO; }

OutputTarget output_target(const std::string& path) {
  const fs::path target = follow_links(path);
  const auto inherited = descriptor_named(target);
  struct stat status {};
  if (inherited ? fstat(*inherited, &status) == 0 : stat(target.c_str(), &status) == 0) {
    return {{status.st_dev, status.st_ino}, "", !inherited && S_ISREG(status.st_mode)};
  }
  const fs::path folder = target.parent_path() / ".";
  if (stat(folder.c_str(), &status) != 0) return {{}, target, false};
  return {{status.st_dev, status.st_ino}, target.filename(), false};
}

OutputFile::OutputFile(const std::string& path)
    : origin_{path == "-" ? "standard output" : path, Code::Io}, target_(follow_links(path)) {
  struct stat old {};
  const auto inherited = descriptor_named(target_);
  const bool exists = !inherited && stat(target_.c_str(), &old) == 0;
  if (inherited) {
    descriptor_ = dup(*inherited);
  } else if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(target_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (exists ? access(target_.c_str(), W_OK) == 0 : errno == ENOENT) {
    // A file that is replaced keeps its mode, whatever the umask, and is never more open than that meanwhile.
    create_temporary(fs::path(target_).parent_path(), exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE);
    if (exists) fchmod(descriptor_, old.st_mode & ACCESSPERMS);
  }
  if (descriptor_ < 0) origin_.fail_to("write the file");
}

OutputFile::OutputFile(Origin origin, const std::string& folder) : origin_(std::move(origin)) {
  create_temporary(folder, S_IRUSR | S_IWUSR);
}

std::unique_ptr<OutputFile> OutputFile::scratch_for(const OutputFile& output) {
  // Beside the output where that is possible, since TMPDIR is often small, or in memory.
  const std::string folder =
      output.is_seekable() ? fs::path(output.target_).parent_path().string() : temporary_folder(output.origin_);
  return std::unique_ptr<OutputFile>(new OutputFile(output.origin_, folder));
}

void OutputFile::create_temporary(const std::string& folder, mode_t mode) {
  // Random, because machines that share a folder also share process ids. mkstemp would ignore the umask.
  std::random_device random;
  temporary_ = fs::path(folder) / formatted(".netc-{:08x}{:08x}.tmp", random(), random());
  remove_on_signal(temporary_);
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ >= 0) return;
  keep_on_signal(temporary_);
  origin_.fail_to("create the file");
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  keep_on_signal(temporary_);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Some CI runners hand their children a non-blocking pipe.
      pollfd ready{descriptor, POLLOUT, 0};
      poll(&ready, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void OutputFile::write(std::string_view bytes) {
  if (!write_all(descriptor_, bytes)) origin_.fail_to("write the file");
}

void OutputFile::seek(Index offset) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) origin_.fail_to("write the file");
}

void OutputFile::close() {
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) origin_.fail_to("write the file");
}

void OutputFile::commit() {
  close();
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) origin_.fail_to("replace the file");
  keep_on_signal(temporary_);
  temporary_.clear();
}

}  // namespace netc
