#include "cli/commands.h"
#include "model/model.h"
#include "report/difference.h"

namespace netc {

int diff_command(const Options& options, Console& console) {
  if (options.scripts.size() != 2) {
    fail(Code::Usage, "`netc diff` takes two scripts, OLD and NEW, but got {}", options.scripts.size());
  }
  const ModelRequest requests[] = {options.request_for(options.scripts[0]), options.request_for(options.scripts[1])};
  if (requests[0].script == "-" && requests[1].script == "-") {
    fail(Code::Usage, "only one script can be standard input");
  }
  const Model before(requests[0]);
  before.require_valid();
  const Model after(requests[1]);
  after.require_valid();

  const Difference difference = compare_graphs(before.graph(), after.graph());
  const std::string& old_name = before.script().file;
  const std::string& new_name = after.script().file;
  switch (options.format) {
    case Format::Json: console.print(difference_json(difference)); break;
    case Format::Markdown: console.print(difference_markdown(difference, old_name, new_name)); break;
    default: console.print(difference_text(difference, old_name, new_name, console.output_has_colour()));
  }
  return options.exit_code && !difference.empty() ? 1 : 0;
}

}  // namespace netc
