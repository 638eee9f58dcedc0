// The first two promises of docs/accuracy.md, with each method forced in turn.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "base/text.h"
#include "catch.h"
#include "engine/layer_trial.h"
#include "engine/trial.h"

namespace netc::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

const std::vector<LayerSpec>& layers() {
  static const std::vector<LayerSpec> all{
      {"3x3", {2, 19, 11, 14}, 10, 3},
      {"3x3, deep", {1, 150, 7, 8}, 4, 3},
      {"3x3, thumbnails", {9, 6, 6, 7}, 5, 3},
      {"5x5", {2, 9, 8, 9}, 4, 5},
      {"7x7, strided", {2, 5, 15, 14}, 4, 7, 2},
      {"4x4, transposed", {2, 20, 6, 7}, 4, 4, 2, 1, true},
      {"1x1", {1, 100, 5, 6}, 50},
      {"signal", {3, 37, 70}, 5, 3},
      {"signal, strided", {3, 12, 90}, 5, 9, 2},
      {"signal, dilated", {2, 8, 50}, 5, 3, 1, 4},
      {"signal, causal", {2, 16, 50}, 5, 4, 1, 1, false, true},
      {"linear", {26, 302}, 50},
      {"linear, long", {24, 2500}, 49},
  };
  return all;
}

/// Gives one weight, from a normal draw.
struct WeightKind {
  std::string_view name;
  std::function<double(double drawn, Index output, Index input, Index tap, const LayerSpec&)> weight;
};

double scattered(Index i) { return std::sin(static_cast<double>(i * i % 9973)); }

const std::vector<WeightKind>& weight_kinds() {
  using L = const LayerSpec&;
  static const std::vector<WeightKind> all{
      {"dense", [](double w, Index, Index, Index, L) { return w; }},
      {"masked",
       [](double w, Index o, Index c, Index tap, L l) { return (l.taps() > 1 ? tap > l.taps() / 2 : c > o) ? 0 : w; }},
      {"a few zeros", [](double w, Index, Index, Index, L) { return std::abs(w) < .02 ? 0 : w; }},
      {"two towers", [](double w, Index o, Index c, Index,
                        L l) { return (2 * o < l.outputs) == (2 * c < l.input[1]) ? w : 1e-5 * w; }},
      {"near the identity",
       [](double w, Index o, Index c, Index tap, L l) { return o == c && tap == l.taps() / 2 ? 1 : 1e-4 * w; }},
      {"heavy tails", [](double w, Index o, Index c, Index, L) { return w * std::pow(4., scattered(o * 131 + c)); }},
      {"all positive", [](double w, Index, Index, Index, L) { return 1 + w / 8; }},
      {"dead channels", [](double w, Index o, Index c, Index, L) { return o == 1 || c % 4 == 0 ? 0 : w; }},
  };
  return all;
}

/// Gives one input, from a normal draw. `along` runs from 0 to 1 on the last axis, and `spot` holds at a few places.
struct DataKind {
  std::string_view name;
  std::function<double(double drawn, Index channel, double along, bool spot)> value;
};

const std::vector<DataKind>& data_kinds() {
  static const std::vector<DataKind> all{
      {"noise", [](double x, Index, double, bool) { return x; }},
      {"spots of 40", [](double x, Index, double, bool spot) { return spot ? 40 : std::max(x, 0.); }},
      {"spots of -9999", [](double x, Index, double, bool spot) { return spot ? -9999 : x; }},
      {"spots of 1e36", [](double x, Index, double, bool spot) { return spot ? 1e36 : x; }},
      {"spots in one channel", [](double x, Index c, double, bool spot) { return spot && c == 0 ? 1e5 : x; }},
      {"spots of NaN and infinity",
       [](double x, Index c, double along, bool spot) { return spot && c < 2 ? (along < .5 ? kNan : kInfinity) : x; }},
      {"tiny spots among zeros", [](double, Index, double, bool spot) { return spot ? 1e-25 : 0; }},
      {"a bright edge", [](double x, Index, double along, bool) { return (along < .55 ? 1 : 25) * (4 + x); }},
      {"a fade", [](double x, Index, double along, bool) { return x * std::pow(1e6, .5 - along); }},
      {"one channel on each side",
       [](double x, Index c, double along, bool) { return c == (along < .55 ? 1 : 2) ? x : 0; }},
  };
  return all;
}

Array draw_weight(const LayerSpec& layer, const WeightKind& kind, std::mt19937& random) {
  Array weight = noise(layer.weight_shape(), random);
  for (Index i = 0; i < std::ssize(weight.values); ++i) {
    const Index filter = i / layer.taps();
    weight.values[i] = static_cast<float>(
        kind.weight(weight.values[i], filter / layer.input[1], filter % layer.input[1], i % layer.taps(), layer));
  }
  return weight;
}

Array draw_input(const LayerSpec& layer, const DataKind& kind, std::mt19937& random) {
  Array x = noise(layer.input, random);
  const Index channels = layer.input[1];
  const Index pixels = std::ssize(x.values) / layer.input[0] / channels;
  const Index salt = static_cast<Index>(random() % 1000);
  for (Index i = 0; i < std::ssize(x.values); ++i) {
    // A linear layer has no pixels, so its spots and edges lie along its channels.
    const Index place = layer.axes() == 0 ? i : i / pixels / channels * pixels + i % pixels;
    const double along = static_cast<double>(i % layer.input.back()) / static_cast<double>(layer.input.back());
    const bool spot = scattered(place + salt) > .998;
    x.values[i] = static_cast<float>(kind.value(x.values[i], i / pixels % channels, along, spot));
  }
  return x;
}

/// As the promise counts them: a tap that is not zero is at least the root mean square of its filter.
Array tap_magnitudes(Array weight, Index taps) {
  for (auto filter = weight.values.begin(); filter != weight.values.end(); filter += taps) {
    const double rms = std::sqrt(std::inner_product(filter, filter + taps, filter, 0.) / static_cast<double>(taps));
    std::transform(filter, filter + taps, filter, [&](double w) { return w == 0 ? 0 : std::max(std::abs(w), rms); });
  }
  return weight;
}

/// Empty if every output is within 2e-5 of its own terms, and non-finite just where the exact sum is.
std::string first_spoiled(const Array& got, const Array& want, const Array& terms) {
  for (size_t i = 0; i < want.values.size(); ++i) {
    const double a = got.values[i];
    const double b = want.values[i];
    const bool overflows = !(terms.values[i] < 1e38);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (std::isfinite(b) && (overflows || std::abs(a - b) <= 2e-5 * terms.values[i])) continue;
    return formatted("output {} is {}, not {}; its terms come to {}", i, a, b, terms.values[i]);
  }
  return {};
}

TEST_CASE("each output is accurate for its own terms, whatever the method") {
  const size_t index = GENERATE(range(size_t{0}, layers().size()));
  const LayerSpec& layer = layers()[index];
  const std::vector<Way> ways = ways_to_run(layer);
  std::mt19937 random(index);
  for (const WeightKind& weights : weight_kinds()) {
    const Array weight = draw_weight(layer, weights, random);
    const Array magnitudes = tap_magnitudes(weight, layer.taps());
    std::vector<LayerRun> runs;
    runs.reserve(ways.size());
    for (const Way& way : ways) runs.emplace_back(layer, weight, way);
    for (const DataKind& data : data_kinds()) {
      const Array x = draw_input(layer, data, random);
      Array sizes = x;
      for (double& value : sizes.values) value = std::abs(value);
      const Array want = exact_sums(layer, weight, x);
      const Array terms = exact_sums(layer, magnitudes, sizes);
      for (size_t way = 0; way < ways.size(); ++way) {
        CAPTURE(layer.name, weights.name, data.name, ways[way].name);
        REQUIRE(first_spoiled(runs[way](x), want, terms).empty());
      }
    }
  }
}

TEST_CASE("the layers above reach every method and layout") {
  std::string names;
  for (const LayerSpec& layer : layers()) {
    for (const Way& way : ways_to_run(layer)) names += way.name + "\n";
  }
  for (const char* method : {"direct", "winograd 4x4", "winograd 5x5", "winograd 6x6", "winograd 1x4", "winograd 1x5",
                             "winograd 1x6", "winograd 1x7", "winograd 1x8"}) {
    for (const int axis : {0, 1}) CHECK_THAT(names, Catch::Contains(formatted("baseline, {}, axis {}", method, axis)));
  }
  CHECK_THAT(names, Catch::Contains("baseline, direct, axis 3"));
  if (std::ranges::count(available_isas(), "avx2") > 0) CHECK_THAT(names, Catch::Contains("avx2-zen, inner product"));
}

TEST_CASE("the fast methods do the work on ordinary data, and do not leave it all to their fallback") {
  for (const LayerSpec& layer : layers()) {
    std::mt19937 random(0);
    const Array weight = noise(layer.weight_shape(), random);
    const Array x = noise(layer.input, random);
    for (const Way& way : ways_to_run(layer)) {
      if (std::holds_alternative<engine::method::Direct>(*way.overrides.method)) continue;
      const Array fast = LayerRun(layer, weight, way)(x);
      const Array direct = LayerRun(layer, weight, {way.isa, {way.overrides.lanes, engine::method::Direct{}}})(x);
      // A fallback rounds as a direct sum does.
      const Index same = std::transform_reduce(fast.values.begin(), fast.values.end(), direct.values.begin(), Index{0},
                                               std::plus<>(), std::equal_to<>());
      CAPTURE(layer.name, way.name);
      CHECK(same * 2 < std::ssize(fast.values));
    }
  }
}

TEST_CASE("a filter that would always fail its guard gets a direct sum from the start") {
  const LayerSpec layer{"3x3", {1, 32, 24, 24}, 32, 3};
  const auto has_guard = [&](const Array& weight) {
    const Engine engine(
        layer.program(), [&](int) { return to_tensor(weight, DType::Float32); }, 1);
    const std::vector<float> x(element_count(layer.input));
    std::vector<float> y(x.size());
    const auto steps =
        Runner(engine, 1).profile(std::array<const void*, 1>{x.data()}, std::array<void*, 1>{y.data()}, 1);
    return std::ranges::count(steps, "winograd guard", &StepTime::kind) > 0;
  };
  std::mt19937 random(0);
  Array weight = noise(layer.weight_shape(), random);
  CHECK(has_guard(weight));
  for (size_t corner = 0; corner < weight.values.size(); corner += 9) weight.values[corner] = 0;
  CHECK_FALSE(has_guard(weight));
  std::ranges::fill(weight.values, 0);
  CHECK_FALSE(has_guard(weight));
}

TEST_CASE("features and rows of very different sizes all count") {
  const LayerSpec layer = GENERATE(layers()[0], layers()[11]);
  std::mt19937 random(0);
  Array weight = noise(layer.weight_shape(), random);
  Array x = noise(layer.input, random);
  const Index pixels = std::ssize(x.values) / layer.input[0] / layer.input[1];
  const auto unit = [&](Index channel) { return std::exp2(std::round(20 * scattered(channel % layer.input[1] + 7))); };
  for (Index i = 0; i < std::ssize(weight.values); ++i) weight.values[i] /= unit(i / layer.taps());
  for (Index i = 0; i < std::ssize(x.values); ++i) {
    const Index example = i / pixels / layer.input[1];
    x.values[i] *= unit(i / pixels) * std::exp2(static_cast<double>(4 * example - 50));
  }
  Array sizes = x;
  for (double& value : sizes.values) value = std::abs(value);
  const Array want = exact_sums(layer, weight, x);
  const Array terms = exact_sums(layer, tap_magnitudes(weight, layer.taps()), sizes);
  for (const Way& way : ways_to_run(layer)) {
    CAPTURE(layer.name, way.name);
    CHECK(first_spoiled(LayerRun(layer, weight, way)(x), want, terms).empty());
  }
}

TEST_CASE("a deep stack does not gather error") {
  const bool flat = GENERATE(false, true);
  const Index size = GENERATE(4, 6, 7, 8);
  CAPTURE(flat, size);
  Trial t(0);
  t.tolerance = 5e-5;
  t.overrides.method = engine::method::Winograd{size, !flat && size <= 6};
  Value x = flat ? t.input({32, 300}) : t.input({16, 20, 20});
  const Shape extents = flat ? Shape{300} : Shape{20, 20};
  for (int layer = 0; layer < 16; ++layer) {
    const Value weight = flat ? t.weight({32, 32, 3}, 96) : t.weight({16, 16, 3, 3}, 144);
    x = t.builder.conv({.padding = {flat ? 0 : 1, 1}}, x, weight, extents);
    x = t.builder.normalize(prim::Normalize::Standard, x, flat ? std::vector{2} : std::vector{2, 3}, 1e-5);
    x = t.builder.map(Function::Clamp, x, 0, kInfinity);
  }
  Trial::kinds().clear();
  t.check(x, 1);
  CHECK(Trial::kinds().contains("winograd guard"));
}

}  // namespace
}  // namespace netc::test
