#pragma once

// Which named sizes an export can leave open. A program is for one value of each, so the script is lowered again at
// other values, and formulas.h writes every extent in terms of the sizes. A size stays fixed if either step fails.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "io/onnx/formulas.h"

namespace netc::onnx {

/// The program for any size, as Builder has it, with one named size changed. A Failure if the script rejects that.
using Lower = std::function<Program(char letter, Index value)>;

struct FlexibleProgram {
  Program program;
  Formulas formulas;
  std::map<char, std::string> fixed;  ///< The named sizes that had to be, each with the reason.
};

/// `sizes` is not empty, and is in the order of its letters.
FlexibleProgram open_sizes(const std::vector<NamedSize>& sizes, const Lower& lower);

}  // namespace netc::onnx
