#pragma once

// Every extent of a program, in terms of its named sizes.

#include <memory>
#include <string>
#include <vector>

#include "io/onnx/extent.h"
#include "program/program.h"

namespace netc::onnx {

struct NamedSize {
  char letter;
  Index value;
  std::vector<std::pair<int, int>> places;  ///< The inputs that have it, each with the axis.
};

/// The program with one named size changed, or with none.
struct Trial {
  char letter = 0;
  Index value = 0;
  std::shared_ptr<const Program> program;
};

struct Formulas {
  Algebra algebra;
  std::vector<Extents> shapes;       ///< Of each value. A batch axis is a fixed multiple of B, as in Type.
  std::map<ValueId, Extent> starts;  ///< Of the slices.
};

/// Thrown when no one graph can be trusted at every value of these sizes.
struct MustFix {
  std::string letters;
  std::string reason;
};

/// The trials' programs differ only in extents. The first has no size changed.
Formulas derive_formulas(const std::vector<Trial>& trials, const std::vector<NamedSize>& sizes);

/// For a program with no named sizes.
Formulas fixed_formulas(const Program& program);

}  // namespace netc::onnx
