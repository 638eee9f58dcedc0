#include "engine/fold.h"

#include <cmath>

#include "catch.h"
#include "program/builder.h"
#include "program/evaluator.h"
#include "program/fresh_weights.h"

namespace netc::engine {
namespace {

TEST_CASE("a slice of a weight shares its memory") {
  Program program;
  Builder b(program, DType::Float32);
  const Value rows = b.slice(b.parameter("weight", {5, 3}, Initializer::normal(1)), 0, 2, 2);
  const Tensor table = fresh_weights(program, 0)(0);
  const WeightLoader weights = [&](int /*index*/) { return Tensor(table); };
  const Tensor folded = fold(program, weights, rows.id);
  CHECK(folded.shape == Shape{2, 3});
  CHECK(folded.as<float>() == table.as<float>() + 6);
}

TEST_CASE("a product that is folded in bands is the evaluator's") {
  Program program;
  Builder b(program, DType::Float32);
  const Value left = b.parameter("left", {2, 301}, Initializer::normal(1));
  const Value product = b.matmul(left, b.transpose(b.parameter("right", {500, 301}, Initializer::normal(1))));
  b.output("output", product);
  const WeightLoader weights = fresh_weights(program, 0);
  const Array expected = evaluate(program, weights, {})[0];
  const Array folded = to_array(fold(program, weights, product.id));
  REQUIRE(folded.shape == expected.shape);
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    CHECK(std::abs(folded.values[i] - expected.values[i]) < 1e-5);
  }
}

}  // namespace
}  // namespace netc::engine
