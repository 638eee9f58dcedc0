// The last three promises of docs/accuracy.md. Trial::check also holds every random network to independence, and to the
// same bytes on any number of threads.

#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>

#include "catch.h"
#include "engine/layer_trial.h"
#include "engine/trial.h"
#include "ops/engine_run.h"
#include "program/fresh_weights.h"

namespace netc::test {
namespace {

const std::vector<double> kUpsets{1, 300, 1e30, std::numeric_limits<double>::infinity(), std::nan("")};

bool same_bytes(const double* a, const double* b, Index count) {
  return std::memcmp(a, b, count * sizeof(double)) == 0;
}

TEST_CASE("a causal convolution gives the same past whatever the future") {
  const unsigned seed = GENERATE(range(0U, 24U));
  std::mt19937 random(seed);
  const auto between = [&](Index low, Index high) { return low + static_cast<Index>(random() % (high - low + 1)); };
  const Index length = between(20, 40);
  const LayerSpec layer{.input = {between(1, 9), between(9, 20), length},
                        .outputs = between(1, 20),
                        .kernel = between(3, 7),
                        .stride = seed % 3 == 0 ? 2 : 1,
                        .dilation = seed % 8 == 7 ? 2 : 1,
                        .transposed = seed % 6 == 3,
                        .causal = true};
  const Array weight = noise(layer.weight_shape(), random);
  const Array x = noise(layer.input, random);
  for (const Way& way : ways_to_run(layer)) {
    const LayerRun run(layer, weight, way);
    const Array before = run(x);
    for (const double upset : kUpsets) {
      const Index now = between(1, length - 3);
      Array changed = x;
      for (Index i = 0; i < std::ssize(x.values); ++i) changed.values[i] += i % length >= now ? upset : 0;
      const Array after = run(changed);
      const Index row = before.shape[2];
      const Index past = layer.transposed ? now * layer.stride : ceil_div(now, layer.stride);
      CAPTURE(seed, way.name, upset, now);
      REQUIRE(!same_bytes(before.values.data(), after.values.data(), row));
      for (Index first = 0; first < std::ssize(before.values); first += row) {
        REQUIRE(same_bytes(&before.values[first], &after.values[first], past));
      }
    }
  }
}

TEST_CASE("causal attention and scans give the same past whatever the future") {
  const unsigned seed = GENERATE(range(0U, 8U));
  Trial t(seed);
  const Shape shape{1, t.between(30, 150), 2, t.between(4, 30)};
  const Value x = t.input({shape[1], shape[2], shape[3]});
  const Value decay = t.builder.map(prim::Map{Function::Sigmoid}, {x}) * -1;
  t.builder.output("y", seed % 2 == 0 ? t.builder.attention({.scale = .3, .causal = true}, x, x, x)
                                      : t.builder.scan(x, x, x, decay));
  std::mt19937 random(seed);
  Array values = noise(shape, random);
  const Tensor before = to_tensor(values, DType::Float32);
  const Index past = t.between(1, shape[1] - 1) * shape[2] * shape[3];
  for (Index i = past; i < std::ssize(values.values); ++i) values.values[i] *= -1000;
  for (const std::string_view isa : available_isas()) {
    const Array first = run_on_engine(t.program, {}, {before}, isa);
    const Array second = run_on_engine(t.program, {}, {to_tensor(values, DType::Float32)}, isa);
    CAPTURE(seed, isa);
    CHECK(same_bytes(first.values.data(), second.values.data(), past));
    CHECK(first.values[past] != second.values[past]);
  }
}

TEST_CASE("an example gives the same bytes whatever the others hold, and wherever it stands") {
  const LayerSpec layer = GENERATE(LayerSpec{"image", {11, 9, 7, 9}, 6, 3}, LayerSpec{"signal", {19, 18, 30}, 9, 5, 2},
                                   LayerSpec{"linear", {37, 100}, 50});
  std::mt19937 random(0);
  const Array weight = noise(layer.weight_shape(), random);
  Array x = noise(layer.input, random);
  const Index batch = layer.input[0];
  const Index example = std::ssize(x.values) / batch;
  x.values[example / 2] = 1e4;  // So that some of its outputs take the fallback.
  for (const Way& way : ways_to_run(layer)) {
    const LayerRun run(layer, weight, way);
    const Array before = run(x);
    const Index result = std::ssize(before.values) / batch;
    for (const double upset : kUpsets) {
      const Index place = static_cast<Index>(random() % batch);
      Array changed = noise(layer.input, random);
      for (Index i = 0; i < std::ssize(x.values); i += 97) changed.values[i] = upset;
      std::copy_n(x.values.begin(), example, changed.values.begin() + place * example);
      CAPTURE(layer.name, way.name, upset, place);
      REQUIRE(same_bytes(before.values.data(), &run(changed).values[place * result], result));
    }
  }
}

TEST_CASE("a large angle in one example does not change another's sine") {
  Trial t(0);
  t.builder.output("y", t.builder.map(prim::Map{Function::Sin}, {t.input({1})}));
  std::mt19937 random(0);
  Array x = noise({200, 1}, random);
  const Array before = run_on_engine(t.program, {}, {to_tensor(x, DType::Float32)});
  for (size_t i = 0; i < x.values.size(); i += 4) x.values[i] = 1e6;
  const Array after = run_on_engine(t.program, {}, {to_tensor(x, DType::Float32)});
  for (size_t i = 1; i < x.values.size(); i += 4) CHECK(same_bytes(&before.values[i], &after.values[i], 3));
}

TEST_CASE("the caller's floating-point state changes nothing, and is left as it was") {
  Program program;
  Builder b(program, DType::Float32);
  b.begin_node("n0");
  const Value sums =
      b.matmul(b.input("x", {1, 40}, DType::Float32), b.parameter("w", {40, 30}, Initializer::normal(1)));
  b.output("y", b.normalize(prim::Normalize::Softmax, sums / b.parameter("scale", {30}, Initializer::normal(1)), {1}));
  const WeightLoader weights = fresh_weights(program, 0);
  std::mt19937 random(0);
  Array values = noise({5, 40}, random);
  values.values[0] = std::numeric_limits<double>::infinity();
  const Tensor x = to_tensor(values, DType::Float32);
  const Array usual = run_on_engine(program, weights, {x});

  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  const int traps = fegetexcept();  // None, on a processor that cannot trap.
  const Array unusual = run_on_engine(program, weights, {x});
  volatile float third = 1;
  third = third / 3;
  third = third * 3;
  const int traps_after = fegetexcept();
  std::fesetenv(FE_DFL_ENV);

  CHECK(same_bytes(usual.values.data(), unusual.values.data(), std::ssize(usual.values)));
  CHECK(third > 1);
  CHECK(traps_after == traps);
}

}  // namespace
}  // namespace netc::test
