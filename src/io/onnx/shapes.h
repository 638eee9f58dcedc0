#pragma once

#include <map>

#include "io/onnx/formulas.h"
#include "io/onnx/graph.h"

namespace netc::onnx {

/// Extents as the graph works them out when it runs, from the shapes of its inputs. Each is added once, when it is
/// first needed.
class Shapes {
 public:
  Shapes(Graph& graph, const Program& program, Formulas formulas);

  [[nodiscard]] const Extents& of(ValueId value) const { return formulas_.shapes[value]; }
  [[nodiscard]] Extent start_of(ValueId slice) const { return formulas_.starts.at(slice); }
  Algebra& algebra() { return formulas_.algebra; }

  /// An int64 vector. If `batched`, the first extent is a multiple of B.
  Name vector(const Extents& extents, bool batched = false);
  /// An int64 of rank 0.
  Name scalar(Extent extent);
  /// As a port declares them.
  [[nodiscard]] std::vector<Dimension> dimensions(ValueId value) const;

 private:
  Name element(Extent extent);

  Graph& graph_;
  Formulas formulas_;
  Name batch_;
  std::map<Extent, Name> elements_;
};

}  // namespace netc::onnx
