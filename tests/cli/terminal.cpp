#include "cli/terminal.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "cli/cli.h"

namespace netc::testing {
namespace {

/// A file without a name, so that tests which list their folder do not see it.
class Capture {
 public:
  Capture() { REQUIRE(file_ != nullptr); }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { std::fclose(file_); }

  [[nodiscard]] int descriptor() const { return fileno(file_); }

  [[nodiscard]] std::string text() const {
    std::string all(lseek(descriptor(), 0, SEEK_END), '\0');
    REQUIRE(pread(descriptor(), all.data(), all.size(), 0) == std::ssize(all));
    return all;
  }

 private:
  std::FILE* file_ = std::tmpfile();
};

}  // namespace

Outcome netc(const std::vector<std::string>& words) {
  const Capture out;
  const Capture err;
  Console console(out.descriptor(), err.descriptor());
  const int status = run_cli(words, console);
  return {status, out.text(), err.text()};
}

Outcome shell(const std::string& commands) {
  const Capture out;
  const Capture err;
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, err.descriptor(), STDERR_FILENO);
  const std::string script = "exec </dev/null; PATH=$1:$PATH; " + commands;
  const char* const words[] = {"bash", "-eo", "pipefail", "-c", script.c_str(), "bash", NETC_BINARY_DIR, nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, "bash", &streams, nullptr, const_cast<char* const*>(words), environ);
  posix_spawn_file_actions_destroy(&streams);
  REQUIRE(error == 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out.text(), err.text()};
}

}  // namespace netc::testing
