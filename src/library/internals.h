#pragma once

// What lies behind the public header: for the library's own files, and for the commands that work on graphs and files.

#include <cfenv>

#include "model/load.h"
#include "netc/netc.h"

namespace netc {

/// A network, and the files that its options name. The public header takes only their shapes.
struct NetworkAndFiles {
  Network network;
  PortFiles files;
};

struct Internals {
  /// `script` is a path, or if `is_text`, the script itself. A pinned network has one plan, for the batch of
  /// its shapes, its files or its options.
  [[gnu::visibility("hidden")]] static NetworkAndFiles load(const std::string& script, bool is_text,
                                                            const LoadOptions& options, bool is_pinned);
  [[gnu::visibility("hidden")]] static Model& model_of(const Network& network);
};

inline constexpr int kMostThreads = 1024;

/// Nothing if it does not hold real numbers.
std::optional<DType> dtype_of(const ArrayView& array);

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

/// While it lives, this thread has the floating-point state that a program starts with: it rounds to the nearest, keeps
/// denormals and traps on nothing. The caller's own comes back afterwards, with its flags as they were.
class StandardFloatMode {
 public:
  StandardFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// For all that parses, converts or computes with floats. A run need not pay for it: the engine sets its own mode.
template <class Action>
auto guarded_with_floats(const Action& action) {
  const StandardFloatMode float_mode;
  return guarded(action);
}

}  // namespace netc
