// Products by triples, where the processor has them, on what could upset their balance.

#include <cmath>
#include <limits>

#include "catch.h"
#include "engine/trial.h"
#include "kernels/dispatch.h"

namespace netc::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Index kRows = 40;
constexpr Index kInputs = 302;
constexpr Index kOutputs = 200;

double scattered(Index i) { return std::sin(static_cast<double>(i * i % 9973)); }

/// From a millionth to a million.
double feature_size(Index input) { return std::pow(10., 6 * scattered(input + 7)); }

template <class Weight>
Value product(Trial& t, Value x, Weight weight) {
  return t.builder.matmul(
      x, t.builder.literal({kInputs, kOutputs}, [=](Index i) { return weight(i / kOutputs, i % kOutputs); }));
}

double dense(Index input, Index output) { return scattered(input * kOutputs + output); }

void check(Trial& t, Value result) {
  Trial::kinds().clear();
  t.tolerance = 1e-5;
  t.check(result, 1);
  CHECK(Trial::kinds().contains("product by triples") == (kernels::available().front()->triples != nullptr));
}

TEST_CASE("triples take any size, and an epilogue") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  Trial t(seed);
  const Index inputs = seed == 0 ? 1700 : t.between(250, 400);
  const Index outputs = t.between(190, 260);
  const Index rows = seed == 1 ? 280 : t.between(30, 70);
  const Value x = t.input({rows, inputs}, -1, 3);
  const Value y = t.builder.matmul(x, t.weight({inputs, outputs}, inputs)) + t.weight({outputs});
  check(t, t.coin() ? t.builder.map(Function::Clamp, y + t.input({rows, outputs}), 0, kInfinity) : y);
}

TEST_CASE("features of very different sizes all count") {
  Trial t(0);
  const Value x = t.input({kRows, kInputs}) * t.builder.literal({kInputs}, feature_size);
  SECTION("with weights that make up for them") {
    check(t, product(t, x, [](Index input, Index output) { return dense(input, output) / feature_size(input); }));
  }
  SECTION("when each output picks one, to be scaled later") {
    const Value y = product(t, x, [](Index input, Index output) { return input == output ? 1. : 0.; });
    check(t, t.builder.map(prim::Map{Function::Tanh}, {y}) *
                 t.builder.literal({kOutputs}, [](Index i) { return std::max(1., 1 / feature_size(i)); }));
  }
}

TEST_CASE("rows of very different sizes each keep their digits") {
  Trial t(0);
  const auto size = [](Index row) { return std::pow(10., static_cast<double>(2 * row - kRows) * 0.55); };
  const Value y = product(t, t.input({kRows, kInputs}) * t.builder.literal({kRows, 1}, size), dense);
  check(t, y / t.builder.literal({kRows, 1}, size));
}

TEST_CASE("one huge input does not spoil the outputs that ignore it") {
  Trial t(0);
  const Value x = t.input({kRows, kInputs}, -.1, .1);
  for (const Index row : {0, 7, 8, 39}) t.plant(row * kInputs + 3, row % 2 == 0 ? 1e7 : -1e7);
  const Value y =
      product(t, x, [](Index input, Index output) { return input == 3 && output % 9 == 0 ? 0 : dense(input, output); });
  check(t, t.builder.map(prim::Map{Function::Tanh}, {y}));
}

TEST_CASE("zeros, NaN and infinity stay in their rows") {
  Trial t(0);
  const Value x = t.input({kRows, kInputs});
  for (Index input = 0; input < kInputs; ++input) t.plant(2 * kInputs + input, 0);
  t.plant(5 * kInputs, kInfinity);
  t.plant(18 * kInputs - 1, -kInfinity);
  t.plant(30 * kInputs + 4, std::numeric_limits<double>::quiet_NaN());
  check(t, product(t, x, [](Index input, Index output) { return output == 9 ? 0 : dense(input, output); }));
}

}  // namespace
}  // namespace netc::test
