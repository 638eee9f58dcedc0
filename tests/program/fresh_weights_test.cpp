#include "program/fresh_weights.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "catch.h"
#include "program/array.h"
#include "program/builder.h"

namespace netc {
namespace {

std::vector<double> draw(const Initializer& initializer, const Shape& shape, std::uint64_t seed = 1,
                         const char* node = "fc") {
  Program program;
  Builder b(program, DType::Float32);
  b.begin_node(node);
  b.parameter("weight", shape, initializer);
  return to_array(fresh_weights(program, seed)(0)).values;
}

double moment(const std::vector<double>& values, int power) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, power);
  return sum / static_cast<double>(values.size());
}

TEST_CASE("fresh weights follow their distributions") {
  const Shape shape{200, 100, 10};
  const auto normal = draw(Initializer::normal(1), shape);
  CHECK(std::abs(moment(normal, 1)) < 0.01);
  CHECK(std::abs(moment(normal, 2) - 1) < 0.01);
  CHECK(std::abs(moment(normal, 4) - 3) < 0.06);
  const auto in_tail = std::ranges::count_if(normal, [](double z) { return std::abs(z) > 3.7; });
  CHECK(std::abs(in_tail - 43) < 20);

  const auto uniform = draw(Initializer::uniform(2, 5), shape);
  CHECK(std::ranges::min(uniform) >= 2);
  CHECK(std::ranges::max(uniform) <= 5);
  CHECK(std::abs(moment(uniform, 1) - 3.5) < 0.01);

  const auto kind = GENERATE(Initializer::FanUniform, Initializer::FanNormal);
  for (const auto& [fan, size] :
       {std::pair{Initializer::In, 1000}, {Initializer::Out, 2000}, {Initializer::Average, 1500}}) {
    CHECK(std::abs(moment(draw({.kind = kind, .fan = fan, .scale = 2}, shape), 2) * size - 4) < 0.05);
  }
}

TEST_CASE("a truncated normal keeps to its interval, however far out") {
  const auto [low, high, mean] =
      GENERATE(table<double, double, double>({{-1, 2, 0.2296}, {10, 1000, 10.0981}, {-0.1, 0.1, 0}}));
  const auto values = draw({.kind = Initializer::TruncatedNormal, .low = low, .high = high}, {50000});
  CHECK(std::ranges::min(values) >= static_cast<float>(low));
  CHECK(std::ranges::max(values) <= static_cast<float>(high));
  CHECK(std::abs(moment(values, 1) - mean) < 0.01);
}

TEST_CASE("an orthogonal weight has orthonormal rows, or columns if it is tall") {
  const bool tall = GENERATE(false, true);
  const auto values = draw({.kind = Initializer::Orthogonal, .scale = 2}, tall ? Shape{21, 19} : Shape{19, 7, 3});
  for (int pair = 0; pair < 19 * 19; ++pair) {
    const auto at = [&](int vector, int k) { return values[tall ? k * 19 + vector : vector * 21 + k]; };
    double dot = 0;
    for (int k = 0; k < 21; ++k) dot += at(pair / 19, k) * at(pair % 19, k);
    CHECK(std::abs(dot - (pair / 19 == pair % 19 ? 4 : 0)) < 1e-5);
  }
}

TEST_CASE("an orthogonal weight that threads share has the same bits on every processor") {
  const auto values = draw({.kind = Initializer::Orthogonal, .scale = 2}, {470, 480});
  CHECK(values.front() == -0x1.4875p-6);
  CHECK(values[100'000] == 0x1.29d4bp-3);
  CHECK(values.back() == 0x1.003be2p-6);
}

TEST_CASE("singular vectors belong to their own weight, in whatever order they are asked for") {
  Program program;
  Builder b(program, DType::Float32);
  for (const char* node : {"fc", "other"}) {
    b.begin_node(node);
    const Initializer uniform = Initializer::uniform(-1 / std::sqrt(20), 1 / std::sqrt(20));
    const int source = b.weight_index(b.parameter("parametrizations.weight.original", {30, 20}, uniform));
    b.buffer("u", {30}, {.kind = Initializer::LeftSingular, .source = source});
    b.buffer("v", {20}, {.kind = Initializer::RightSingular, .source = source});
  }
  const WeightLoader weights = fresh_weights(program, 1);
  const auto last = [&](int index) { return to_array(weights(index)).values.back(); };
  CHECK(last(2) == 0x1.075fcp-3);
  CHECK(last(4) != last(1));
  CHECK(last(1) == 0x1.6907aap-4);
  CHECK(last(3) != last(0));
  CHECK(last(0) == -0x1.fc4194p-4);
}

TEST_CASE("a fresh weight depends on the seed and its key") {
  const auto values = draw(Initializer::normal(1), {3});
  CHECK(formatted("{:.6f} {:.6f}", values[0], values[2]) == "-0.224185 0.741552");  // On every platform.
  CHECK(values != draw(Initializer::normal(1), {3}, 2));
  CHECK(values != draw(Initializer::normal(1), {3}, 1, "fd"));
}

}  // namespace
}  // namespace netc
