// Each tests/engine/plans/*.net is a script whose first line gives its input's shape. The `#>` lines after it are the
// plans that it gets. `NETC_UPDATE=1 tools/test` writes those; then read `git diff`, and benchmark what changed.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "catch.h"
#include "engine/describe.h"
#include "graph/graphs.h"
#include "kernels/dispatch.h"

#if defined(__x86_64__)  // The recorded plans are those of its kernels.

namespace netc::engine {
namespace {

std::string plans_of(const std::string& script) {
  Shape shape;
  std::istringstream first_line(script.substr(1, script.find('\n')));
  for (Index extent = 0; first_line >> extent;) shape.push_back(extent);
  const Index batch = shape[0];
  shape[0] = B;
  const Graph graph = graph_of(script, shape);
  REQUIRE(errors_of(graph).empty());
  const std::vector<Group> groups = fuse(graph.program);
  std::string text;
  for (const kernels::Kernels& kernels : kernels::built()) {
    if (!is_one_of(kernels.name, "avx512-zen avx2-zen")) continue;
    const Machine machine = machine_for(kernels);
    const Index tile = choose_tile(graph.program, groups, batch, machine);
    const Schedule schedule = choose(graph.program, groups, tile, machine);
    std::istringstream lines(formatted("{}, {}", kernels.name, describe(graph.program, groups, schedule)));
    for (std::string line; std::getline(lines, line);) text += "#> " + line + "\n";
  }
  return text;
}

TEST_CASE("golden plans") {
  int scripts = 0;
  for (const auto& entry : std::filesystem::directory_iterator(NETC_SOURCE_DIR "/tests/engine/plans")) {
    std::ostringstream recorded;
    recorded << std::ifstream(entry.path()).rdbuf();
    const std::string script = recorded.str().substr(0, recorded.str().find("#>"));
    const std::string today = script + plans_of(script);
    CAPTURE(entry.path());
    if (std::getenv("NETC_UPDATE") != nullptr) {
      std::ofstream(entry.path()) << today;
    } else {
      CHECK(today == recorded.str());
    }
    ++scripts;
  }
  CHECK(scripts > 0);
}

}  // namespace
}  // namespace netc::engine

#endif
