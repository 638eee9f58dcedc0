#pragma once

// From text to a resolved graph:
//
//     Script script = read_script(path, bytes, catalogue);   // The caller then reads script.contracts.
//     Graph graph = resolve(script, contract, catalogue);

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "lang/script.h"

namespace netc {

/// `B`, as the first extent of a declared shape.
constexpr Index kSymbolicBatch = -1;

/// A saved plan spends about a kilobyte on each node, so it may be larger than a script.
constexpr std::size_t kMaxPlanBytes = std::size_t{64} << 20;

/// A port as a flag, a contract comment or a sidecar declares it. Any field may be left out.
struct PortDecl {
  std::string name;            ///< Empty for the default: the input `x`, or the script's last result as `output`.
  Shape shape;                 ///< Empty, or with kUnknown extents, where it is left to inference.
  std::optional<DType> dtype;  ///< An input without one takes its consumer's. An output with one must have it.
  std::string origin;          ///< For messages: "`--input B,32`", "the header of x.npy".
  Span span;                   ///< If a contract comment declared it.

  // model/ports.h turns these two into `shape`, so resolving a script never reads them.
  std::map<int, char> letters;  ///< By axis: the T of `B,T`.
  std::string file;
};

/// The shape that a weights file holds for a path such as "proj.weight" of a node, if it holds one.
using StoredShapes =
    std::function<std::optional<Shape>(std::string_view node_name, int node_index, std::string_view path)>;

struct Contract {
  std::vector<PortDecl> inputs;   ///< If empty, one default input.
  std::vector<PortDecl> outputs;  ///< If empty, one default output.
  DType dtype = DType::Float32;
  StoredShapes stored_shapes;  ///< Optional. It is asked only about widths that the shapes leave open.
  bool for_any_size = false;   ///< See Builder.
};

/// Parses a script, or the JSON of HNDL's saved plan, which becomes the equivalent script with its contract comment.
/// Never throws.
Script read_script(std::string file, std::string_view bytes, Catalogue catalogue);

/// Expands the script, infers shapes and lowers each resolved node. Mistakes, the script's own included, are in
/// Graph::diagnostics. `catalogue` is the one that the script was read with, and the graph points into it.
Graph resolve(const Script& script, const Contract& contract, Catalogue catalogue);

}  // namespace netc
