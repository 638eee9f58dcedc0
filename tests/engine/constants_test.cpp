#include "engine/constants.h"

#include <cmath>

#include "catch.h"
#include "engine/engine.h"
#include "engine/weight_store.h"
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
  const Tensor folded = Constants(program, weights).fold(rows.id);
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
  const Array folded = to_array(Constants(program, weights).fold(product.id));
  REQUIRE(folded.shape == expected.shape);
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    CHECK(std::abs(folded.values[i] - expected.values[i]) < 1e-5);
  }
}

TEST_CASE("a weight is loaded and packed once for each format, however often it is used") {
  Program program;
  Builder b(program, DType::Float32);
  b.begin_node("first");
  Value x = b.input("x", {1, 20}, DType::Float32);
  const Value weight = b.parameter("weight", {20, 20}, Initializer::normal(.2));
  for (int layer = 0; layer < 5; ++layer) {
    b.begin_node(std::to_string(layer));
    const Value tied = b.parameter("weight", {20, 20}, {});
    b.tie(b.weight_index(tied), b.weight_index(weight));
    x = b.matmul(b.matmul(x, b.transpose(tied)), weight);
  }
  b.output("y", x);
  const WeightLoader fresh = fresh_weights(program, 0);
  int loads = 0;
  const auto counted = [&](int index) {
    ++loads;
    return fresh(index);
  };
  const Engine engine(program, counted, 1);
  CHECK(loads == 2);  // As it is, and transposed.
}

/// A layer whose weight is computed, and then a table whose values are `length`. `padding` shifts the values' numbers.
Program scaled_layer(Index length, double scale, int padding) {
  Program program;
  Builder b(program, DType::Float32);
  b.begin_node("layer");
  const Value x = b.input("x", {1, length, 20}, DType::Float32);
  for (int unused = 0; unused < padding; ++unused) b.literal({3}, [](Index) { return 0.0; });
  const Value weight = b.parameter("weight", {20, 20}, Initializer::normal(.2));
  const Value factor = b.literal({}, [scale](Index) { return scale; });
  const Value table = b.literal({1, length, 1}, [length](Index) { return static_cast<double>(length); });
  b.output("y", b.matmul(x, weight * factor) + table);
  return program;
}

TEST_CASE("programs share what is computed alike from their weights, for as long as a plan uses it") {
  SharedWeights shared;
  int loads = 0;
  const auto compile = [&](const Program& program) {
    const auto counted = [&](int index) {
      ++loads;
      return fresh_weights(program, 0)(index);
    };
    return Compiler(program, {}).compile(1, counted, &shared);
  };
  const auto result_of_zeros = [](const Engine& engine) {
    const std::array<float, 60> x{};
    std::array<float, 60> y{};
    Runner(engine, 1).run(std::array<const void*, 1>{x.data()}, std::array<void*, 1>{y.data()}, 1);
    return y[0];
  };
  {
    const Engine first = compile(scaled_layer(2, 0.5, 0));
    CHECK(result_of_zeros(compile(scaled_layer(3, 0.5, 0))) == 3);
    CHECK(result_of_zeros(compile(scaled_layer(2, 0.5, 1))) == 2);
    CHECK(loads == 1);
    compile(scaled_layer(2, 0.25, 0));
    CHECK(loads == 2);
  }
  compile(scaled_layer(2, 0.5, 0));
  CHECK(loads == 3);
}

}  // namespace
}  // namespace netc::engine
