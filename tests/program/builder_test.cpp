#include "program/builder.h"

#include "base/diagnostic.h"
#include "catch.h"
#include "program/costs.h"
#include "program/evaluator.h"
#include "program/fresh_weights.h"

namespace netc {
namespace {

struct Fixture {
  Program program;
  Builder b{program, DType::Float32};

  Value counting(const Shape& shape) {
    return b.literal(shape, [](Index i) { return static_cast<double>(i); });
  }
  std::vector<double> run(Value result, const Array& input) {
    b.output("output", result);
    return evaluate(program, fresh_weights(program, 0), {&input, 1}).back().values;
  }
};

using Values = std::vector<double>;

TEST_CASE_METHOD(Fixture, "a tied weight is read from its source and counted once") {
  Value x = b.input("x", {1, 2}, DType::Float32);
  for (const double value : {2, 100}) {
    b.begin_node("fc");
    const auto scope = b.scope("inner");
    x = b.matmul(x, b.parameter("weight", {2, 2}, Initializer::constant(value)));
    b.buffer("count", {}, {}, DType::Int64);
  }
  CHECK(b.find_weight(1, "weight") == -1);
  b.tie(b.find_weight(1, "inner.weight"), b.find_weight(0, "inner.weight"));
  CHECK(total_costs(program).parameters == 4);
  CHECK(total_costs(program).macs == 8);
  CHECK(run(x, {{1, 2}, {1, 2}}) == Values{24, 24});
}

TEST_CASE_METHOD(Fixture, "weights that a node ties to each other move to another source together") {
  const Value x = b.input("x", {1, 1}, DType::Float32);
  b.begin_node("earlier");
  b.parameter("weight", {1}, Initializer::constant(2));
  b.begin_node("later");
  const Value table = b.parameter("table", {1}, Initializer::constant(100));
  const Value head = b.parameter("head", {1}, Initializer::constant(100));
  b.tie(2, 1);
  b.tie(GENERATE(1, 2), 0);
  CHECK(program.stored_weight(1) == 0);
  CHECK(program.stored_weight(2) == 0);
  CHECK(run(x * table * head, {{1, 1}, {1}}) == Values{4});
}

TEST_CASE_METHOD(Fixture, "views, maps and reductions") {
  const Value x = b.input("x", {1, 2, 2}, DType::Float32);
  const Array input{{2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}};
  CHECK(run(b.slice(b.transpose(x), 1, 1, 1), input) == Values{2, 4, 6, 8});
  CHECK(run(x * counting({2, 1}) + 1, input) == Values{1, 1, 4, 5, 1, 1, 8, 9});
  CHECK(run(b.slice(b.concat({x, x * 2}, 0), 0, 1, 1), input) == Values{2, 4, 6, 8, 10, 12, 14, 16});
  CHECK(run(b.reduce(prim::Reduce::Mean, x, {1}), input) == Values{2, 3, 6, 7});
  CHECK_FALSE(mixes_samples(program));
  CHECK(run(b.normalize(prim::Normalize::Standard, x, {0}), input) == Values{-1, -1, -1, -1, 1, 1, 1, 1});
  CHECK(mixes_samples(program));
}

TEST_CASE_METHOD(Fixture, "a gather checks its bounds") {
  const Value rows = b.gather(counting({3, 2}), b.input("x", {1, 2}, DType::Int64), 0);
  CHECK(run(rows, {{1, 2}, {2, 0}}) == Values{4, 5, 0, 1});
  CHECK_THROWS_AS(run(rows, {{1, 2}, {3, 0}}), Failure);
}

TEST_CASE_METHOD(Fixture, "a transposed convolution costs one product per input and tap") {
  const Value x = b.input("x", {1, 1, 2}, DType::Float32);
  b.begin_node("up");
  const Value y = b.conv({.stride = {1, 2}, .transposed = true}, x, counting({1, 1, 3}), {5});
  CHECK(total_costs(program).macs == 6);
  CHECK(run(y, {{1, 1, 2}, {1, 10}}) == Values{0, 1, 2, 10, 20});
}

}  // namespace
}  // namespace netc
