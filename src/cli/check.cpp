#include "report/check.h"

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "base/wording.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "library/internals.h"
#include "report/json.h"

namespace netc {
namespace {

namespace fs = std::filesystem;

/// Sorted, so that a report does not depend on the file system. Links to folders are not followed.
std::vector<std::string> scripts_under(const std::string& folder) {
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const std::string extension = extension_of(entry.path().native());
    std::error_code broken_link;
    if ((extension == ".net" || extension == ".hndl") && !entry.is_directory(broken_link)) {
      paths.push_back(entry.path());
    }
  }
  if (paths.empty()) fail(Code::Data, "there is no *.net or *.hndl file under {}", folder);
  std::ranges::sort(paths);
  return paths;
}

std::vector<ScriptArgument> scripts_to_check(const Options& options) {
  if (options.scripts.empty()) fail(Code::Usage, "name a script or a folder to check, as in `netc check .`");
  std::vector<ScriptArgument> scripts;
  std::unordered_set<std::string> seen;
  for (const ScriptArgument& script : options.scripts) {
    std::error_code absent;
    const bool is_folder = !script.is_text && fs::is_directory(script.value, absent);
    for (const std::string& value : is_folder ? scripts_under(script.value) : std::vector{script.value}) {
      if (seen.insert(value).second) scripts.push_back({value, script.is_text});
    }
  }
  return scripts;
}

void hold_to_budget(const Model& model, Index Costs::*cost, std::optional<Index> budget, std::string_view noun,
                    CheckedScript& result) {
  const Index total = (*result.costs).*cost;
  if (!budget || total <= *budget) return;
  const Node& dearest =
      *std::ranges::max_element(model.graph().nodes, {}, [&](const Node& node) { return node.costs.*cost; });
  result.diagnostics.push_back({Code::Budget,
                                formatted("the network has {} {}, which is {} over the budget of {}",
                                          with_commas(total), noun, with_commas(total - *budget), with_commas(*budget)),
                                result.path, dearest.span});
  result.diagnostics.back().note(formatted("`{}` has the most: {}", dearest.name, with_commas(dearest.costs.*cost)));
}

/// `script` is for showing the diagnostics' lines.
CheckedScript check_one(const ScriptArgument& argument, const Options& options, std::shared_ptr<const Script>& script) {
  CheckedScript result{argument.is_text ? std::string(kTextName) : argument.value};
  try {
    const Network network = argument.load(options.load);
    Model& model = Internals::model_of(network);
    script = model.script();
    result.path = script->file;
    result.nodes = std::ssize(model.graph().nodes);
    result.costs = {network.parameters(), network.macs()};
    hold_to_budget(model, &Costs::parameters, options.max_parameters, "parameters", result);
    hold_to_budget(model, &Costs::macs, options.max_macs, "MACs", result);
    if (const WeightsFile* weights = model.weights_file()) {
      result.weights = weights->path;
      model.bind_weights();
    } else {
      result.lacks_weights = !model.program().weights.empty();
    }
  } catch (...) {
    const ScriptFailure failure = current_failure();
    if (failure.script) {
      script = failure.script;
      result.path = script->file;
    }
    if (failure.graph) result.nodes = std::ssize(failure.graph->nodes);
    result.diagnostics.insert(result.diagnostics.end(), failure.diagnostics.begin(), failure.diagnostics.end());
  }
  return result;
}

}  // namespace

int check_command(const Options& options, Console& console) {
  request_for(options.load);  // A malformed option is the fault of the command line, not of each script.
  std::vector<CheckedScript> results;
  int status = 0;
  for (const ScriptArgument& argument : scripts_to_check(options)) {
    std::shared_ptr<const Script> script;
    const CheckedScript& result = results.emplace_back(check_one(argument, options, script));
    if (options.format == Format::Text) console.print(check_line(result, console.output_has_colour()));
    // GitHub reads commands from standard error too, so there a script's text appears only escaped.
    if (options.format != Format::Github) console.report(result.diagnostics, script.get());
    status = std::max(status, exit_status(result.diagnostics));
  }
  switch (options.format) {
    case Format::Json: console.print(check_json(results)); break;
    case Format::Github: console.print(check_annotations(results)); break;
    case Format::Junit: console.print(check_junit(results)); break;
    default: console.print(check_tally(results));
  }
  return status;
}

}  // namespace netc
