#include <bit>
#include <cmath>
#include <limits>

#include "base/diagnostic.h"
#include "catch.h"
#include "engine/trial.h"
#include "program/array.h"
#include "program/functions.h"

namespace netc::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// One example of `values`, through a program without weights.
template <class Lower>
std::vector<float> run_flat(const std::vector<float>& values, std::string_view isa, Lower lower) {
  Program program;
  Builder builder(program, DType::Float32);
  builder.begin_node("n0");
  builder.output("y", lower(builder, builder.input("x", {1, std::ssize(values)}, DType::Float32)));
  std::vector<float> result(values.size());
  const Engine engine(program, {}, 1, isa);
  Runner(engine, 1).run(std::array<const void*, 1>{values.data()}, std::array<void*, 1>{result.data()}, 1);
  return result;
}

/// Every 16,411th float: about 500 in each binade, of both signs.
std::vector<float> sweep_of_floats() {
  std::vector<float> values{0.F, -0.F, std::nanf("")};
  for (std::uint64_t bits = 0; bits < std::uint64_t{1} << 32; bits += 16'411) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (std::isnormal(value)) values.push_back(value);
  }
  return values;
}

}  // namespace

TEST_CASE("each activation is within a few parts in a million over a dense sweep of floats") {
  struct Case {
    prim::Map map;
    double relative, absolute;
    float low = -kInfinity, high = kInfinity;
  };
  constexpr double kDenormal = 1e-35;
  const Case c = GENERATE_COPY(values<Case>({
      {{Function::Clamp, -1, 2}, 0, 0},
      {{Function::LeakyRelu, .25}, 0, kDenormal},
      {{Function::Elu, 1.5}, 1e-6, kDenormal},
      {{Function::Sigmoid}, 1e-6, 1e-9},
      {{Function::Silu, 1}, 1e-6, 1e-8},
      {{Function::Silu, 1.702}, 1e-6, 1e-8},
      {{Function::Tanh}, 1e-6, kDenormal},
      {{Function::Gelu}, 1e-6, 2e-7},
      {{Function::Gelu}, 1e-6, kDenormal, -1, 1},
      {{Function::GeluTanh}, 1e-6, 1e-7},
      {{Function::Softplus, 1, 20}, 8e-6, kDenormal},
      {{Function::Softplus, 4, 2}, 8e-6, kDenormal},
      {{Function::Mish}, 1e-6, 1e-8},
      {{Function::HardSwish}, 1e-6, 2e-7},
      {{Function::Exp}, 6e-6, kDenormal, -kInfinity, 88},
      {{Function::Sqrt}, 1e-7, 0},
      {{Function::Sin}, 0, 3e-7},
      {{Function::Cos}, 0, 3e-7},
  }));
  const std::vector<float> xs = sweep_of_floats();
  for (const std::string_view isa : available_isas()) {
    const std::vector<float> ys = run_flat(xs, isa, [&](Builder& b, Value x) { return b.map(c.map, {x}); });
    for (size_t i = 0; i < xs.size(); ++i) {
      if (xs[i] < c.low || xs[i] > c.high) continue;
      const double want = apply(c.map, xs[i]);
      if (std::isnan(want) ? std::isnan(ys[i]) : std::abs(ys[i] - want) <= c.relative * std::abs(want) + c.absolute) {
        continue;
      }
      FAIL(formatted("{}: function {} of {} is {}, not {}", isa, static_cast<int>(c.map.function), xs[i], ys[i], want));
    }
    CHECK(std::isnan(ys[2]));
  }
}

TEST_CASE("a norm over a million values with a large mean keeps its digits") {
  std::vector<float> xs(1'000'002);
  for (size_t i = 0; i < xs.size(); ++i) xs[i] = 40'000.F + static_cast<float>(i % 3);
  const auto columns = GENERATE(Index{1}, Index{2});
  for (const std::string_view isa : available_isas()) {
    const std::vector<float> ys = run_flat(xs, isa, [&](Builder& b, Value x) {
      return b.normalize(prim::Normalize::Standard, b.reshape(x, {1, -1, columns}), {1}, 0);
    });
    CHECK(std::abs(ys.front() + std::sqrt(1.5)) < 1e-5);
    CHECK(std::abs(ys.back() - std::sqrt(1.5)) < 1e-5);
  }
}

TEST_CASE("a norm whose first value is an outlier, or whose squares overflow") {
  const auto columns = GENERATE(Index{1}, Index{2});
  std::vector<float> xs(200'000);
  for (size_t i = 0; i < xs.size(); ++i) xs[i] = i < 2 ? 300.F : i / 2 % 2 == 0 ? 1.F : -1.F;
  const double mean = (600 - 2) / 200'000.;
  const double want = (300 - mean) / std::sqrt((2 * 90'000 + 199'998) / 200'000. - mean * mean);
  for (const std::string_view isa : available_isas()) {
    CAPTURE(isa, columns);
    const auto norm = [&](Builder& b, Value x) {
      return b.normalize(prim::Normalize::Standard, b.reshape(x, {1, -1, columns}), {1}, 0);
    };
    CHECK(std::abs(run_flat(xs, isa, norm)[0] / want - 1) < 1e-5);
    CHECK(run_flat({1e30F, 1e30F, -1e30F, -1e30F}, isa, norm) == std::vector<float>(4, 0));
  }
}

TEST_CASE("casts round to the nearest, ties to even") {
  const std::vector<float> xs{1 + 0x1p-11F, 1 + 0x3p-11F, 65519, 65520, 0x1p-25F, 0x3p-25F, 1 + 0x1p-8F, 1 + 0x3p-8F};
  for (const std::string_view isa : available_isas()) {
    const auto through = [&](DType dtype) {
      return run_flat(xs, isa, [&](Builder& b, Value x) { return b.cast(b.cast(x, dtype), DType::Float32); });
    };
    CHECK(through(DType::Float16) == std::vector<float>{1, 1 + 0x1p-9F, 65504, kInfinity, 0, 0x1p-23F, xs[6], xs[7]});
    CHECK(through(DType::BFloat16) == std::vector<float>{1, 1, 65536, 65536, xs[4], xs[5], 1, 1 + 0x1p-6F});
    CHECK(through(DType::Int32) == std::vector<float>{1, 1, 65519, 65520, 0, 0, 1, 1});
  }
}

TEST_CASE("an id out of range is an error, from any thread") {
  Trial t(0);
  t.builder.output("y", t.builder.gather(t.weight({5, 64}), t.input({4}, 0, 5, DType::Int64), 0));
  constexpr Index kBatch = 4000;
  const Tensor table = to_tensor({{5, 64}, std::vector<double>(320)}, DType::Float32);
  const Engine engine(
      t.program, [&](int) { return Tensor(table); }, kBatch);
  std::vector<Index> ids(kBatch * 4);
  std::vector<float> out(ids.size() * 64);
  Runner runner(engine, 2);
  const auto run = [&] {
    runner.run(std::array<const void*, 1>{ids.data()}, std::array<void*, 1>{out.data()}, kBatch);
  };
  ids.back() = GENERATE(-1, 5);
  CHECK_THROWS_AS(run(), Failure);
  ids.back() = 4;
  CHECK_NOTHROW(run());
}

TEST_CASE("a run that cannot fit is refused before any weight is loaded") {
  Program program;
  Builder b(program, DType::Float32);
  b.begin_node("n0");
  b.output("y", b.matmul(b.input("x", {1, 1 << 24}, DType::Float32), b.parameter("w", {1 << 24, 1 << 24}, {})));
  CHECK_THROWS_AS(Engine(program, {}, 1), Failure);
}

}  // namespace netc::test
