#pragma once

// Where netc goes beyond HNDL 0.10.

#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "lang/script.h"

namespace netc::hndl {

constexpr std::size_t kMaxSourceBytes = 65536;

/// What HNDL would refuse in this network, or build differently, however its script were spelt.
std::vector<Diagnostic> gaps_in(const Graph& graph, const std::string& file);

/// Whether HNDL's parser reads a sound script as netc's does, once it has no `/`.
bool parses_alike(const Script& script);

}  // namespace netc::hndl
