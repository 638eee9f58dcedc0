// The table of folders in docs/architecture.md is the rule that #include lines keep.

#include <map>
#include <set>

#include "cli/terminal.h"

namespace netc::testing {
namespace {

namespace fs = std::filesystem;

/// For each folder: itself, those in its last column, and all that they may include.
std::map<std::string, std::set<std::string>> documented_reach() {
  std::map<std::string, std::set<std::string>> reach;
  std::istringstream lines(contents(NETC_SOURCE_DIR "/docs/architecture.md"));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("| `")) continue;
    const std::string folder = line.substr(3, line.find('`', 3) - 3);
    const std::string last_column = line.substr(line.rfind('|', line.size() - 2));
    std::set<std::string> allowed{folder};
    for (const auto& [earlier, theirs] : reach) {
      if (has(last_column, earlier)) allowed.insert(theirs.begin(), theirs.end());
    }
    reach[folder] = allowed;
  }
  return reach;
}

TEST_CASE("includes point one way") {
  const auto reach = documented_reach();
  const fs::path root = NETC_SOURCE_DIR "/src";
  int includes = 0;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(root)) {
    if (!file.is_regular_file()) continue;
    const std::string folder = *file.path().lexically_relative(root).begin();
    std::istringstream lines(contents(file.path()));
    for (std::string line; std::getline(lines, line);) {
      constexpr std::string_view kInclude = "#include \"";
      if (!line.starts_with(kInclude)) continue;
      std::string target = line.substr(kInclude.size(), line.find('/') - kInclude.size());
      if (target == "netc") target = "library";
      CAPTURE(file.path(), line);
      CHECK(reach.at(folder).contains(target));
      // The command line runs networks only through the public header.
      if (folder == "cli") CHECK((target != "engine" && target != "kernels"));
      ++includes;
    }
  }
  CHECK(includes > 100);
}

}  // namespace
}  // namespace netc::testing
