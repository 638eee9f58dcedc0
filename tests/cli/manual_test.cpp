// What the README, the docs and --help tell users to type must work.

#include <algorithm>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace netc::testing {
namespace {

namespace fs = std::filesystem;

struct Block {
  std::string language;
  std::string text;
};

std::vector<Block> blocks_of(const std::string& page) {
  std::vector<Block> blocks;
  std::istringstream lines(contents(page));
  bool inside = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      inside = !inside;
      if (inside) blocks.push_back({line.substr(3)});
    } else if (inside) {
      blocks.back().text += line + "\n";
    }
  }
  return blocks;
}

/// The lines of a CI job that call netc, without their keys. A `run: |` block is the last step.
std::string commands_in_yaml(const std::string& yaml) {
  std::string found;
  std::istringstream lines(yaml);
  bool in_block = false;
  for (std::string line; std::getline(lines, line);) {
    if (in_block) found += line + "\n";
    in_block |= line.ends_with("run: |");
    if (in_block) continue;
    line.erase(0, line.find_first_not_of(" -"));
    if (line.starts_with("run: ") || line.starts_with("entry: ")) line.erase(0, line.find(' ') + 1);
    if (line.starts_with("netc ") || has(line, "| netc ")) found += line + "\n";
  }
  return found;
}

// Stands in for a pull request's checkout, where HEAD^ is the base.
constexpr std::string_view kCheckout = "GITHUB_STEP_SUMMARY=summary.md; git() { sed s/64/48/ \"${2#*:}\"; }\n";

void copy_samples() { fs::copy(NETC_SOURCE_DIR "/samples", "samples", fs::copy_options::recursive); }

std::string output_of(const std::string& commands) {
  const Outcome outcome = shell(commands);
  CAPTURE(commands, outcome.err);
  CHECK(outcome.status == 0);
  return outcome.out;
}

TEST_CASE("the commands in the README and the docs run") {
  std::vector<std::string> pages{NETC_SOURCE_DIR "/README.md"};
  for (const auto& entry : fs::directory_iterator(NETC_SOURCE_DIR "/docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  int ran = 0;
  for (const std::string& page : pages) {
    CAPTURE(page);
    const Folder folder;
    copy_samples();
    const std::vector<Block> blocks = blocks_of(page);
    for (size_t i = 0; i < blocks.size(); ++i) {
      const auto& [language, text] = blocks[i];
      const bool calls_netc = text.starts_with("netc ") || has(text, "\nnetc ") || has(text, " netc ");
      if (!calls_netc || (language != "sh" && language != "yaml")) continue;
      const std::string out = output_of(language == "sh" ? text : std::string(kCheckout) + commands_in_yaml(text));
      ++ran;
      if (page == pages[0] && i + 1 < blocks.size() && blocks[i + 1].language == "text") {
        CHECK(out == blocks[i + 1].text);
      }
    }
  }
  CHECK(ran >= 9);  // The blocks of the README and docs/ci.md, so that a change of fence cannot hide them.
}

TEST_CASE("the recipe for a pull request works on the one that adds the script") {
  const Folder folder;
  const std::vector<Block> blocks = blocks_of(NETC_SOURCE_DIR "/docs/ci.md");
  output_of(blocks.at(0).text);
  output_of("GITHUB_STEP_SUMMARY=summary.md; git() { return 128; }\n" + commands_in_yaml(blocks.at(1).text));
  CHECK(has(contents("summary.md"), "hidden"));
}

TEST_CASE("the README's picture is current") {
  const std::string path = NETC_SOURCE_DIR "/docs/digits.svg";
  const std::string today = netc({"summarize", NETC_SOURCE_DIR "/samples/digits.net", "--format", "svg"}).out;
  if (std::getenv("NETC_UPDATE") != nullptr) save(path, today);
  CHECK(contents(path) == today);
}

TEST_CASE("each command's help has its options, and examples that run") {
  const Folder folder;
  copy_samples();
  const std::string manual = netc({"man"}).out;
  const std::string scripts[] = {netc({"completion", "bash"}).out, netc({"completion", "zsh"}).out,
                                 netc({"completion", "fish"}).out};
  for (const CommandDef& command : commands()) {
    const std::string help = netc({std::string(command.name), "--help"}).out;
    CHECK(has(manual, formatted(".SS netc {}", command.name)));
    for (const OptionDef& option : command.options) {
      CHECK(has(help, option.name));
      for (const std::string& script : scripts) CHECK(has(script, option.name.substr(2)));
    }
    CHECK(!command.examples.empty());
    for (const CommandExample& example : command.examples) {
      CHECK(has(help, example.command));
      output_of(std::string(example.command));
    }
  }
}

TEST_CASE("bash completes commands, options and their choices") {
  const auto complete = [](std::string_view words) {
    return output_of(
        formatted(R"sh(eval "$(netc completion bash)"; COMP_WORDS=({}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                                  set +e; _netc netc "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}")sh",
                  words));
  };
  CHECK(complete("netc s") == "summarize\n");
  CHECK(complete("netc check --max") == "--max-parameters --max-macs\n");
  CHECK(complete("netc check --format j") == "json junit\n");
  CHECK(complete("netc completion z") == "zsh\n");
  CHECK(complete("netc run sam") == "\n");  // Bash then offers files.
}

}  // namespace
}  // namespace netc::testing
