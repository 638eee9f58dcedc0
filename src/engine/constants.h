#pragma once

// The values that depend on no input: weights, views of them, and what is computed from those and from literals.

#include <string>
#include <vector>

#include "program/program.h"

namespace netc::engine {

class Constants {
 public:
  Constants(const Program& program, const WeightLoader& weights) : program_(program), weights_(weights) {}

  /// Constant folding. Views of a weight share its memory; the rest is the evaluator's work.
  [[nodiscard]] Tensor fold(ValueId value) const;
  [[nodiscard]] std::vector<float> floats(ValueId value) const;

 private:
  const Program& program_;
  const WeightLoader& weights_;
};

/// A name for a constant that needs no data. Two views that take the same elements from one weight, or from weights
/// that are tied, have the same name.
std::string identity_of(const Program& program, ValueId value);

std::vector<float> to_floats(const Tensor& tensor);

}  // namespace netc::engine
