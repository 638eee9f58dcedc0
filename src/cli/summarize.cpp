#include "cli/cli.h"
#include "cli/commands.h"
#include "library/internals.h"

namespace netc {

int summarize_command(const Options& options, Console& console) {
  const std::string_view format = kFormatNames[static_cast<size_t>(options.format)];
  try {
    const Network network = options.scripts[0].load(options.load);
    if (!options.load.weights.empty()) Internals::model_of(network).bind_weights();  // Those asked for must fit.
    console.print(network.summary(options.costs, format));
    return 0;
  } catch (const FailureError& error) {
    const ScriptFailure& failure = error.failure;
    if (!failure.graph) throw;
    console.print(summary_of(*failure.graph, options.costs, format));
    console.report(failure.diagnostics, failure.script.get());
    return exit_status(failure.diagnostics);
  }
}

}  // namespace netc
