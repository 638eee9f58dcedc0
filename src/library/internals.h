#pragma once

// What lies behind the public header: for the library's own files, and for the commands that work on graphs and files.

#include "model/load.h"
#include "netc/netc.h"

namespace netc {

/// A network, and the files that its options name. The public header takes only their shapes.
struct NetworkAndFiles {
  Network network;
  PortFiles files;
};

struct Internals {
  /// `script` is a path, or if `is_text`, the script itself.
  [[gnu::visibility("hidden")]] static NetworkAndFiles load(const std::string& script, bool is_text,
                                                            const LoadOptions& options);
  [[gnu::visibility("hidden")]] static Model& model_of(const Network& network);
};

/// A malformed option is a Failure with E_USAGE.
ModelRequest request_for(const LoadOptions& options);

/// Network::summary, for a graph that may have failed to resolve.
std::string summary_of(const Graph& graph, bool with_costs, std::string_view format);

/// The Error that the library throws, with the diagnostics that its text was made from.
struct FailureError : Error {
  explicit FailureError(ScriptFailure cause);

  ScriptFailure failure;
};

/// Within a `catch`: what was thrown, as diagnostics. An exception that no user can cause is thrown on.
ScriptFailure current_failure();

/// Callers of the library know Error, not Failure.
template <class Action>
auto guarded(const Action& action) {
  try {
    return action();
  } catch (...) {
    throw FailureError(current_failure());
  }
}

}  // namespace netc
