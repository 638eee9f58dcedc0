#pragma once

#include <random>
#include <set>
#include <string>

#include "engine/choose.h"
#include "engine/engine.h"
#include "program/builder.h"

namespace netc::test {

/// A program under construction, with seeded choices, that is then run on every instruction set beside the evaluator.
class Trial {
 public:
  explicit Trial(unsigned seed, DType dtype = DType::Float32) : builder(program, dtype), random_(seed) {
    builder.begin_node("n0");
  }

  Index between(Index low, Index high) { return low + static_cast<Index>(random_() % (high - low + 1)); }
  bool coin() { return between(0, 1) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// `shape` is one example's. Its values are uniform in [low, high).
  Value input(Shape shape, double low = -2, double high = 2, DType dtype = DType::Float32);
  /// Uniform, and scaled so that a sum of `fan_in` products stays near 1.
  Value weight(const Shape& shape, Index fan_in = 1);

  /// Puts a value at a flat index of the first input.
  void plant(Index index, double value) { planted_.emplace_back(index, value); }

  /// Requires the evaluator's result, to `tolerance` of its largest value. Also the same bytes from one thread and
  /// three, and for each example when the batch is turned by one.
  void check(Value result, Index batch);

  /// The kinds of step that any trial has run.
  static std::set<std::string>& kinds();

  Program program;
  Builder builder;
  DType stored = DType::Float32;  ///< The type in which the weights arrive.
  double tolerance = 1e-4;
  engine::Overrides overrides;

 private:
  Tensor draw(DType dtype, const Shape& shape, double low, double high);

  std::mt19937 random_;
  std::vector<std::pair<double, double>> ranges_;
  std::vector<std::pair<Index, double>> planted_;
  std::vector<Tensor> weights_;
};

}  // namespace netc::test
