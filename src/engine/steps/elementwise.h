#pragma once

#include "engine/planner.h"
#include "program/primitives.h"

namespace netc::engine {

inline kernels::Stage as_stage(const prim::Map& map) {
  return {map.function, static_cast<float>(map.a), static_cast<float>(map.b)};
}

/// Elementwise functions that run as one step, each on the result of the one before.
class Chain {
 public:
  explicit Chain(View first) : shape_(first.shape), operands_{std::move(first)} {}

  [[nodiscard]] bool is_empty() const { return stages_.empty(); }
  [[nodiscard]] bool has_room() const;

  /// The result so far is argument `position` of the function, and `others` are the rest. They broadcast.
  Chain& then(const prim::Map& map, const std::vector<View>& others = {}, size_t position = 0);
  Chain& then(Function function, const View& other) { return then(prim::Map{function}, std::vector{other}); }

  /// Of the result.
  [[nodiscard]] Order order() const;
  /// With no functions, it adds no step.
  View emit(Planner& planner) const;

 private:
  Shape shape_;
  std::vector<View> operands_;
  std::vector<kernels::Stage> stages_;
};

}  // namespace netc::engine
