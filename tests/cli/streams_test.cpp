#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/cli.h"
#include "cli/terminal.h"
#include "engine/engine.h"

namespace netc::testing {
namespace {

const std::string kLongSummary = R"(netc summarize -e $'for _ in range(4000):\n    relu()' -i B,32)";

TEST_CASE("the version names the instruction set") {
  CHECK(netc({"--version"}).out.ends_with(formatted(" ({})\n", available_isas().front())));
}

TEST_CASE("a closed pipe is silent") {
  const Outcome outcome = shell("trap '' PIPE; " + kLongSummary + " | head -c 7");
  CHECK(outcome.out == "Network");
  CHECK(outcome.err.empty());
}

TEST_CASE("a full standard output is an error") {
  const Outcome outcome = shell(kLongSummary + " > /dev/full");
  CHECK(outcome.status == 2);
  CHECK(has(outcome.err, "cannot write to standard output"));
}

TEST_CASE("a pipe that does not block gets all of a result") {
  const Folder folder;
  const std::string array = "netc bench -e 'relu()' -i 1000,1000 --seconds 0 -o - 2>/dev/null";
  const std::string command = GENERATE_COPY(kLongSummary, array);
  // dd leaves its flag on the pipe, which netc shares.
  const Outcome outcome =
      shell("{ dd if=/dev/null oflag=nonblock status=none; " + command + "; } | { sleep 0.2; wc -c; }");
  CHECK(outcome.status == 0);
  CHECK(outcome.out == shell(command + " | wc -c").out);
}

TEST_CASE("a result can go to a shell's process substitution") {
  const std::string command = "netc bench -e 'relu()' -i 2,3 --seconds 0 -o /proc/self/fd/3 3>&1 >/dev/null | wc -c";
  CHECK(shell(command).out == "152\n");
}

TEST_CASE("with --format json, any failure is one JSON object") {
  const std::string command = GENERATE("summarize", "run", "bench", "check", "diff", "ops", "init", "export");
  const std::string fault = GENERATE("--frobnicate", "absent.net");
  const Outcome outcome = netc({command, fault, "--format=json"});
  CAPTURE(command, fault, outcome.out);
  CHECK(outcome.status != 0);
  CHECK(nlohmann::json::parse(outcome.out)["diagnostics"][0]["message"].is_string());
}

TEST_CASE("colour needs a terminal, and no NO_COLOR") {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((screen >= 0 && grantpt(screen) == 0 && unlockpt(screen) == 0));
  const int terminal = open(ptsname(screen), O_RDWR | O_NOCTTY);
  const int file = open("/dev/null", O_WRONLY);
  const Console console(file, terminal);
  setenv("TERM", "xterm", 1);
  setenv("NO_COLOR", "", 1);
  CHECK(console.error_has_colour());
  CHECK_FALSE(console.output_has_colour());
  setenv("NO_COLOR", "1", 1);
  CHECK_FALSE(console.error_has_colour());
  for (const int descriptor : {screen, terminal, file}) close(descriptor);
}

}  // namespace
}  // namespace netc::testing
