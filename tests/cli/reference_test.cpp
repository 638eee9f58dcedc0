// The operator reference and the sample networks. NETC_UPDATE=1 rewrites docs/operators.

#include "report/reference.h"

#include "ops/catalogue.h"
#include "pretrained/operator.h"
#include "terminal.h"

namespace netc::testing {
namespace {

namespace fs = std::filesystem;

TEST_CASE("docs/operators is what `netc ops` prints") {
  const fs::path folder = NETC_SOURCE_DIR "/docs/operators";
  const auto check_page = [&](const std::string& file, const Outcome& page) {
    CAPTURE(file, page.err);
    REQUIRE(page.status == 0);
    if (std::getenv("NETC_UPDATE") != nullptr) save(folder / file, page.out);
    CHECK(contents(folder / file) == page.out);
  };
  check_page("README.md", netc({"ops", "--format", "markdown"}));
  for (const OpDef& op : full_catalogue()) {
    check_page(formatted("{}.md", op.name), netc({"ops", std::string(op.name), "--format", "markdown"}));
  }
  CHECK(std::distance(fs::directory_iterator(folder), {}) == std::ssize(full_catalogue()) + 1);
}

void check_runs(std::string script) {
  for (std::size_t at = 0; (at = script.find("B,", at)) != std::string::npos;) script[at] = '3';  // A concrete batch.
  const Outcome outcome = netc({"bench", "-e", script, "--seed", "0", "--seconds", "0"});
  CAPTURE(script, outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE("every operator has an example that uses it and runs") {
  for (const OpDef& op : catalogue()) {
    CAPTURE(op.name);
    CHECK_FALSE(op.examples.empty());
    for (const Example& example : op.examples) {
      CHECK(has(example.script, formatted("{}(", op.name)));
      check_runs(example_script(example));
    }
  }
}

TEST_CASE("every sample runs from its contract comment") {
  for (const auto& entry : fs::directory_iterator(NETC_SOURCE_DIR "/samples")) {
    if (entry.path().extension() == ".net") check_runs(contents(entry.path()));
  }
}

TEST_CASE("the ported scripts have their makers' parameter counts") {
  const auto [name, count] = GENERATE(table<std::string, std::string>({{"resnet18", "11,689,512"},
                                                                       {"resnet50", "25,557,032"},
                                                                       {"vit_base", "86,567,656"},
                                                                       {"minilm", "22,713,216"},
                                                                       {"distilgpt2", "81,912,576"},
                                                                       {"smollm2", "134,515,008"}}));
  CHECK(has(netc({"summarize", NETC_SOURCE_DIR "/samples/ported/" + name + ".net"}).out, "Parameters: " + count));
}

TEST_CASE("`netc ops` lists, describes and suggests") {
  CHECK(has(netc({"ops"}).out, "    group_norm "));
  CHECK(has(netc({"ops", "softplus"}).out, "    threshold=20.0 (number, above 0)\n"));
  CHECK(has(netc({"ops", "conv", "--format", "json"}).out, R"("name":"kernel_size")"));
  const Outcome unknown = netc({"ops", "Conv2d"});
  CHECK(unknown.status == 2);
  CHECK(has(unknown.err, "did you mean `conv`?"));
}

}  // namespace
}  // namespace netc::testing
