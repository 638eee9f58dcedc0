#include <algorithm>

#include "cli/commands.h"
#include "library/internals.h"
#include "report/difference.h"
#include "report/difference_text.h"
#include "report/json.h"

namespace netc {

int diff_command(const Options& options, Console& console) {
  if (options.scripts.size() != 2) {
    fail(Code::Usage, "`netc diff` takes two scripts, OLD and NEW, but got {}", options.scripts.size());
  }
  const auto is_piped = [](const ScriptArgument& script) { return !script.is_text && script.value == "-"; };
  if (std::ranges::all_of(options.scripts, is_piped)) fail(Code::Usage, "only one script can be standard input");
  const Network networks[] = {options.scripts[0].load(options.load), options.scripts[1].load(options.load)};
  const Model& before = Internals::model_of(networks[0]);
  const Model& after = Internals::model_of(networks[1]);

  const Difference difference = compare_graphs(before.graph(), after.graph());
  const std::string& old_name = before.script()->file;
  const std::string& new_name = after.script()->file;
  switch (options.format) {
    case Format::Json: console.print(difference_json(difference)); break;
    case Format::Markdown: console.print(difference_markdown(difference, old_name, new_name)); break;
    default: console.print(difference_text(difference, old_name, new_name, console.output_has_colour()));
  }
  return options.exit_code && !difference.empty() ? 1 : 0;
}

}  // namespace netc
