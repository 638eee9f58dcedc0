#pragma once

// The values that depend on no input: weights, views of them, and what is computed from those and from literals.

#include <string>
#include <string_view>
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

/// A name for a constant that needs no data: how it is computed from weights and numbers. Two constants that are
/// computed alike from one weight, or from weights that are tied, have the same name. One that takes a table or too
/// many steps to tell is named by its place in the program.
std::string identity_of(const Program& program, ValueId value);

/// Whether text that begins with an identity means the same in every program that declares the same weights.
bool holds_across_programs(std::string_view identity);

std::vector<float> to_floats(const Tensor& tensor);

}  // namespace netc::engine
