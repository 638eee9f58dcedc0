#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "io/arrays/array_file.h"
#include "io/arrays/array_writer.h"
#include "io/files.h"
#include "io/input_file.h"
#include "io/signals.h"
#include "io/weights/weights_file.h"

namespace netc::testing {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// The wait status of a process that has netc's signal handlers, and exits with 0 if `body` returns true.
int in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    for (const int number : {SIGINT, SIGHUP}) static_cast<void>(std::signal(number, SIG_DFL));
    install_signal_handlers();
    _exit(body() ? 0 : 1);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status;
}

void replace(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

TEST_CASE_METHOD(Folder, "the old output stays until the new one is committed") {
  save("y", "old");
  {
    OutputFile abandoned("y");
    abandoned.write("new");
    abandoned.close();
  }
  CHECK(contents("y") == "old");
  replace("y", "new");
  CHECK(contents("y") == "new");
  CHECK(names() == Names{"y"});
}

TEST_CASE_METHOD(Folder, "a new output honours the umask, and a replaced one keeps its mode") {
  const mode_t previous = umask(027);
  const std::string longest(255, 'y');
  replace(longest, "");
  CHECK(fs::status(longest).permissions() == fs::perms{0640});
  fs::permissions(longest, fs::perms{0600});
  replace(longest, "");
  CHECK(fs::status(longest).permissions() == fs::perms{0600});
  umask(previous);
}

TEST_CASE_METHOD(Folder, "links are followed, even to nothing, but not in circles") {
  fs::create_directories("runs/store");
  fs::create_symlink("store/1", "runs/latest");
  replace("runs/latest", "new");
  CHECK(fs::is_symlink("runs/latest"));
  CHECK(contents("runs/store/1") == "new");
  fs::create_symlink("loop", "loop");
  for (const char* path : {"loop", "runs", "absent/y"}) CHECK_FAILS(replace(path, ""), "E_IO " + std::string(path));
}

TEST_CASE_METHOD(Folder, "an inherited descriptor is written where it stands") {
  const int log = open(save("log", "old").c_str(), O_WRONLY | O_APPEND);
  replace(formatted("/dev/fd/{}", log), "new");
  close(log);
  CHECK(contents("log") == "oldnew");
}

TEST_CASE_METHOD(Folder, "a full disk is an error that keeps the old output") {
  save("y", "old");
  const bool archive = GENERATE(false, true);
  const rlim_t room = GENERATE(1000, 4127);
  const int status = in_child([=] {
    const rlimit limit{room, room};
    setrlimit(RLIMIT_FSIZE, &limit);
    return failure_of([=] {
             ArrayWriter writer("y", {{"x", DType::Float32, {1000}}}, archive);
             writer.append(0, Tensor::allocate(DType::Float32, {1000}));
             writer.close();
             writer.commit();
           })
        .starts_with("E_IO y: cannot write");
  });
  CHECK(status == 0);
  CHECK(contents("y") == "old");
  CHECK(names() == Names{"y"});
}

TEST_CASE_METHOD(Folder, "a signal ends the process, keeps the old output and leaves no temporary file") {
  save("y", "old");
  const int number = GENERATE(SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGUSR1, SIGUSR2);
  const int status = in_child([=] {
    const ArrayWriter writer("y", {{"x", DType::Float32, {1000}}}, true);
    return std::raise(number) == 0;
  });
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == number));
  CHECK(contents("y") == "old");
  CHECK(names() == Names{"y"});
}

TEST_CASE_METHOD(Folder, "a large compressed array in Fortran order is unpacked into TMPDIR") {
  constexpr Index kRows = 2'200'000;
  std::vector<double> columns(2 * kRows);
  columns[kRows - 1] = 3;
  columns.back() = 4;
  save_zip("x.npz", {{"x.npy", npy("<f8", {kRows, 2}, raw(columns), true)}}, true);
  const auto last_row = [](const char* temporary_folder) {
    setenv("TMPDIR", temporary_folder, 1);
    const auto reader = ArrayFile("x.npz").open("x");
    std::vector<float> row(2);
    reader->skip(kRows - 1);
    reader->read(1, DType::Float32, row.data());
    reader->finish();
    return row;
  };
  CHECK(in_child([&] { return last_row(".") == std::vector<float>{3, 4}; }) == 0);
  CHECK(in_child([&] { return failure_of([&] { last_row("absent"); }).starts_with("E_IO x.npz[x]: cannot make"); }) ==
        0);
  CHECK(names() == Names{"x.npz"});
}

TEST_CASE_METHOD(Folder, "weights that shrink while they are mapped are an error, not a crash") {
  save("w", safetensors(R"({"a":{"dtype":"F32","shape":[50000],"data_offsets":[0,200000]}})", raw(ramp(50'000))));
  save("other", "An input, say.");
  const int status = in_child([] {
    const WeightsFile weights = open_weights("w");
    const Tensor mapped = weights.tensors[0].load();
    fs::resize_file("w", 1000);
    // The fault must not be put down to another file, or to the disk.
    return floats(mapped).back() == 0 && failure_of([] { InputFile("other", Code::Data).verify(); }).empty() &&
           failure_of([&] { check_unchanged(weights); }).starts_with("E_WEIGHTS w: the file shrank");
  });
  CHECK(status == 0);
}

TEST_CASE_METHOD(Folder, "weights that are rewritten in place are an error") {
  const WeightsFile weights = open_weights(save_zip("w", {{"a.npy", npy("<f4", {1}, "1234")}}));
  check_unchanged(weights);
  fs::last_write_time("w", fs::last_write_time("w") + std::chrono::seconds(1));
  CHECK_FAILS(check_unchanged(weights), "was changed");
}

}  // namespace
}  // namespace netc::testing
