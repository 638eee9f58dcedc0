// Each tests/golden/**/*.net is a script, followed by a transcript in comments:
//
//     #$ netc summarize typo.net --input B,8     a bash command, run in a folder that holds only this script
//     #> ...                                     its standard output
//     #! ...                                     its standard error
//     #? 1                                       its exit status, unless that is 0
//
// Write the script and the `#$` lines. `NETC_UPDATE=1 tools/test` writes the rest; then read `git diff`.

#include <algorithm>

#include "cli/terminal.h"

namespace netc::testing {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> golden_scripts() {
  std::vector<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(NETC_SOURCE_DIR "/tests/golden")) {
    if (entry.path().extension() == ".net") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string marked(std::string_view mark, const std::string& text) {
  std::string result;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    result += formatted("{}{}{}\n", mark, line.empty() ? "" : " ", line);
  }
  return text.empty() || text.ends_with('\n') ? result : formatted("{}{} (no newline)\n", result, mark);
}

/// The file as it should be today.
std::string replay(const fs::path& path, const std::string& recorded) {
  const size_t start = ("\n" + recorded).find("\n#$ ");
  REQUIRE(start != std::string::npos);
  std::string result = recorded.substr(0, start);
  const Folder folder;
  save(path.filename(), result);
  std::istringstream lines(recorded.substr(start));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#>") || line.starts_with("#!") || line.starts_with("#?")) continue;
    result += line + "\n";
    if (!line.starts_with("#$ ")) continue;
    const Outcome outcome = shell(line.substr(3));
    result += marked("#>", outcome.out) + marked("#!", outcome.err);
    if (outcome.status != 0) result += formatted("#? {}\n", outcome.status);
  }
  return result;
}

TEST_CASE("golden scripts") {
  const std::vector<std::string> paths = golden_scripts();
  REQUIRE(!paths.empty());
  for (const std::string& path : paths) {
    CAPTURE(path);
    const std::string recorded = contents(path);
    const std::string today = replay(path, recorded);
    if (std::getenv("NETC_UPDATE") != nullptr && today != recorded) save(path, today);
    CHECK(today == contents(path));
  }
}

}  // namespace
}  // namespace netc::testing
