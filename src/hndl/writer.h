#pragma once

// A network as HNDL 0.10 loads it, with the same names for its nodes, and so the same keys for its weights.

#include <string>

#include "graph/graph.h"
#include "lang/script.h"

namespace netc::hndl {

struct Files {
  std::string script;
  std::string sidecar;  ///< JSON, whose fields are keywords of HNDL's `resolve` and `network`.
};

/// The script stays as its author wrote it, if HNDL can read it so. Otherwise each node gets a line. It fails with
/// whatever in the network only netc has.
Files write(const Script& script, const Graph& graph);

/// Whether the file is a script that `write` gave.
bool is_export(const std::string& path);

}  // namespace netc::hndl
