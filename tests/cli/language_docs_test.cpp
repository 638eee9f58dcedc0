#include <set>

#include "cli/terminal.h"

namespace netc::testing {
namespace {

namespace fs = std::filesystem;

/// What stands between each `before` and the next `after`.
std::vector<std::string> between(const std::string& text, const std::string& before, const std::string& after) {
  std::vector<std::string> found;
  for (size_t at = text.find(before); at != std::string::npos; at = text.find(before, at)) {
    at += before.size();
    found.push_back(text.substr(at, text.find(after, at) - at));
  }
  return found;
}

std::set<std::string> all_codes() {
  std::set<std::string> names;
  for (int code = 0; !name_of(static_cast<Code>(code)).empty(); ++code) names.emplace(name_of(static_cast<Code>(code)));
  return names;
}

const std::string& errors_page() {
  static const std::string page = contents(NETC_SOURCE_DIR "/docs/errors.md");
  return page;
}

TEST_CASE("every code has a golden test") {
  std::set<std::string> tested;
  for (const auto& entry : fs::directory_iterator(NETC_SOURCE_DIR "/tests/golden/errors")) {
    for (const std::string& code : between(contents(entry.path()), "#! error[", "]")) tested.insert(code);
  }
  CHECK(tested == all_codes());
}

TEST_CASE("every code is documented") {
  const std::vector<std::string> headings = between(errors_page(), "\n### ", "\n");
  CHECK(std::set(headings.begin(), headings.end()) == all_codes());
}

TEST_CASE("each script in the manual gives the error that its fence names, or none") {
  const std::vector<std::string> blocks =
      between(errors_page() + contents(NETC_SOURCE_DIR "/docs/language.md"), "```netc", "```");
  REQUIRE(blocks.size() > 20);
  for (const std::string& block : blocks) {
    CAPTURE(block);
    const size_t start = block.find('\n') + 1;
    const Outcome outcome = netc({"summarize", "-e", block.substr(start)});
    CHECK(join(between(outcome.err, "error[", "]"), " ") == (start == 1 ? "" : block.substr(1, start - 2)));
  }
}

TEST_CASE("the manual shows its first error as netc prints it") {
  const Folder folder;
  save("model.net", between(errors_page(), "```netc E_CONSTRAINT\n", "```").at(0));
  CHECK(netc({"summarize", "model.net"}).err == between(errors_page(), "```text\n", "```").at(0));
}

}  // namespace
}  // namespace netc::testing
