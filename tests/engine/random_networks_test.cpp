// Random networks at odd sizes, on every instruction set, beside the float64 evaluator.

#include <algorithm>
#include <limits>

#include "catch.h"
#include "engine/narrow.h"
#include "engine/trial.h"
#include "program/costs.h"

namespace netc::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value activation(Trial& t, Value x) {
  const auto map = t.one_of<prim::Map>({{Function::Clamp, 0, kInfinity},
                                        {Function::Clamp, -.5, 1},
                                        {Function::HardSwish},
                                        {Function::Silu, 1},
                                        {Function::Softplus, 2, 3},
                                        {Function::Gelu},
                                        {Function::Tanh}});
  return t.builder.map(map, {x});
}

Value per_channel(Trial& t, Value x, int axis) {
  Shape shape(x.rank() - axis, 1);
  shape[0] = x.extent(axis);
  return t.weight(shape);
}

Value linear(Trial& t, Value x, Index width) {
  const Value y = t.builder.matmul(x, t.builder.transpose(t.weight({width, x.extent(-1)}, x.extent(-1))));
  return t.coin() ? y + t.weight({width}) : y;
}

Value convolve(Trial& t, Value x, Index outputs, const prim::Conv& conv, prim::Pair kernel) {
  const Index inputs = x.extent(1);
  Shape weight = conv.transposed ? Shape{inputs, outputs / conv.groups} : Shape{outputs, inputs / conv.groups};
  Shape size;
  for (int axis = 2; axis < x.rank(); ++axis) {
    const int i = axis + 2 - x.rank();
    const Index reach = conv.dilation[i] * (kernel[i] - 1) + 1 - 2 * conv.padding[i];
    const Index in = x.extent(axis);
    size.push_back(std::max<Index>(
        1, conv.transposed ? (in - 1) * conv.stride[i] + reach + t.between(0, 1) : (in - reach) / conv.stride[i] + 1));
    weight.push_back(kernel[i]);
  }
  return t.builder.conv(conv, x, t.weight(weight, element_count(weight) / outputs), size);
}

Value random_conv(Trial& t, Value x) {
  const auto pair = [&](Index low, Index high) {
    return prim::Pair{x.rank() == 4 ? t.between(low, high) : low, t.between(low, high)};
  };
  prim::Conv conv{t.coin() ? pair(1, 3) : pair(1, 1), pair(0, 3), t.between(0, 3) == 0 ? pair(1, 3) : pair(1, 1)};
  conv.transposed = t.between(0, 3) == 0 && x.extent(-1) < 12;
  if (t.between(0, 2) == 0) conv.groups = x.extent(1) % 2 == 0 && t.coin() ? 2 : x.extent(1);
  const Index outputs = conv.groups * (conv.groups > 2 ? t.between(1, 2) : t.one_of<Index>({1, 3, 8, 17}));
  const Value y = convolve(t, x, outputs, conv, pair(1, 4));
  return t.coin() ? y * per_channel(t, y, 1) + per_channel(t, y, 1) : y;
}

Value random_pool(Trial& t, Value x) {
  prim::Pool pool{t.one_of({prim::Pool::Max, prim::Pool::Average, prim::Pool::AverageInside, prim::Pool::Adaptive})};
  prim::Pair size{};
  for (int i = 0; i < 2; ++i) {
    pool.window[i] = t.between(1, std::min<Index>(3, x.extent(2 + i)));
    pool.stride[i] = t.between(1, 2);
    pool.padding[i] = t.between(0, pool.window[i] / 2);
    size[i] = pool.kind == prim::Pool::Adaptive
                  ? t.between(1, 9)
                  : (x.extent(2 + i) + 2 * pool.padding[i] - pool.window[i]) / pool.stride[i] + 1;
  }
  return t.builder.pool(pool, x, size);
}

Value random_normalize(Trial& t, Value x) {
  const int first = static_cast<int>(t.between(1, x.rank() - 1));
  std::vector<int> axes{first};
  for (int axis = first + 1; axis < x.rank(); ++axis) {
    if (t.between(0, 3) > 0) axes.push_back(axis);
  }
  const auto kind =
      t.one_of({prim::Normalize::Standard, prim::Normalize::Rms, prim::Normalize::L2, prim::Normalize::Softmax});
  const Value y =
      t.builder.normalize(kind, x, axes, .1, kind == prim::Normalize::Standard && x.extent(first) % 2 == 0 ? 2 : 1);
  return y * per_channel(t, y, first) + per_channel(t, y, first);
}

Value random_view(Trial& t, Value x) {
  Builder& b = t.builder;
  const int axis = static_cast<int>(t.between(1, x.rank() - 1));
  const Index extent = x.extent(axis);
  Shape shape = x.shape();
  switch (t.between(0, 5)) {
    case 0: return b.transpose(x, axis, -1);
    case 1: return b.slice(x, axis, extent / 3, extent - extent / 2);
    case 2: return b.concat({x, activation(t, b.slice(x, axis, 0, 1))}, axis);
    case 3: return b.reshape(x, {1, -1});
    case 4: {
      prim::Pad pad{t.one_of({prim::Pad::Constant, prim::Pad::Reflect, prim::Pad::Replicate}), {0}, t.coin() ? 0 : .5};
      for (int padded = 1; padded < x.rank(); ++padded) {
        const Index most = padded < axis ? 0 : std::min<Index>(shape[padded] - 1, 3);
        pad.before.push_back(t.between(0, most));
        shape[padded] += pad.before.back() + t.between(0, most);
      }
      return b.pad(pad, x, shape);
    }
    default:
      if (x.rank() < 4) return x;
      return b.resize({prim::Sample::Nearest}, x, {shape[2] * t.between(1, 2), shape[3] * t.between(1, 3)});
  }
}

Value random_layer(Trial& t, Value x) {
  switch (t.between(0, 9)) {
    case 0: return x + activation(t, x) * x;
    case 1: return activation(t, x + linear(t, x, x.extent(-1)));
    case 2: return random_normalize(t, x);
    case 3: return random_view(t, x);
    case 4:
      return x / (t.builder.reduce(t.one_of({prim::Reduce::Sum, prim::Reduce::Mean, prim::Reduce::Max}), x * x,
                                   {static_cast<int>(t.between(1, x.rank() - 1))}) +
                  1);
    case 5:
      if (x.rank() == 4) return random_pool(t, x);
      [[fallthrough]];
    case 6: return activation(t, linear(t, x, t.one_of<Index>({1, 5, 16, 23})));
    default: return x.rank() > 2 ? activation(t, random_conv(t, x)) : linear(t, x, t.between(1, 90));
  }
}

}  // namespace

TEST_CASE("random chains of layers agree with the evaluator") {
  const unsigned seed = GENERATE(range(0U, 300U));
  CAPTURE(seed);
  Trial t(seed);
  const Index batch = t.one_of<Index>({1, 1, 3, 16, 37});
  Shape shape{t.one_of<Index>({1, 2, 3, 6, 17})};
  if (t.between(0, 4) > 0) shape.push_back(t.between(1, 7));
  if (t.between(0, 3) > 0) shape.push_back(t.between(1, batch < 16 ? 50 : 7));
  Value x = t.input(shape);
  for (Index layer = t.between(1, 5); layer > 0 && element_count(x.shape()) * batch < 40'000; --layer) {
    x = random_layer(t, x);
  }
  t.check(x, batch);
}

TEST_CASE("convolutions that are large enough for Winograd agree, and keep NaN and infinity in their places") {
  for (unsigned seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    Trial t(seed);
    const bool flat = seed % 4 == 0;
    t.overrides.method = engine::method::Winograd{flat || seed % 7 == 0 ? 8 : 6, !flat && seed % 7 != 0};
    const Index batch = seed % 3 == 0 ? 16 : t.between(1, 2);
    t.overrides.lanes = batch == 16 ? engine::kBatch : engine::kChannels;
    const Index channels = batch == 16 ? t.between(5, 7) : t.between(24, seed % 8 == 1 ? 90 : 40);
    const Index taps = t.between(3, flat ? 9 : 5);
    const Index stride = seed % 5 == 0 ? 2 : 1;
    const Index padding = t.between(0, taps / 2);
    const Value x =
        flat ? t.input({channels, t.between(60, 200)}) : t.input({channels, t.between(8, 15), t.between(8, 17)});
    const prim::Conv conv{{flat ? 1 : stride, stride}, {flat ? 0 : padding, padding}, {1, 1}, 1, seed % 10 == 0};
    Value y = convolve(t, x, channels, conv, {taps, taps});
    y = y * per_channel(t, y, 1) + per_channel(t, y, 1);
    if (y.shape() == x.shape()) y = y + activation(t, x);
    if (seed % 2 == 1) {
      t.plant(t.between(0, element_count(x.shape()) - 1), std::numeric_limits<double>::quiet_NaN());
      t.plant(t.between(0, element_count(x.shape()) - 1), kInfinity);
    }
    t.check(t.builder.map(Function::Clamp, y, 0, kInfinity), batch);
  }
  for (const char* kind : {"winograd F(", "winograd 2-D F(", "), samples in lanes"}) {
    CAPTURE(kind);
    CHECK(std::ranges::any_of(Trial::kinds(),
                              [&](const std::string& seen) { return seen.find(kind) != std::string::npos; }));
  }
}

TEST_CASE("Winograd's inner product takes any size, and an epilogue") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  Trial t(seed);
  t.overrides = {engine::kChannels, engine::method::InnerProduct{}};
  t.tolerance = 1e-5;
  const Index inputs = seed == 0 ? 1700 : t.between(16, 400);
  const Index outputs = t.between(40, 160);
  const Index rows = seed == 1 ? 280 : t.between(24, 70);
  const Value y =
      t.builder.matmul(t.input({rows, inputs}, -1, 3), t.weight({inputs, outputs}, inputs)) + t.weight({outputs});
  Trial::kinds().clear();
  t.check(t.coin() ? t.builder.map(Function::Clamp, y + t.input({rows, outputs}), 0, kInfinity) : y, 1);
  CHECK(Trial::kinds().contains("winograd inner product") == (std::ranges::count(available_isas(), "avx2-zen") > 0));
}

TEST_CASE("activations inside a product of one column, and inside the last transposition") {
  for (const prim::Map map :
       {prim::Map{Function::Silu, 1}, {Function::Gelu}, {Function::Softplus, 2, 3}, {Function::Softplus, 1, 20}}) {
    for (const Index rows : {3, 29}) {
      Trial t(0);
      t.check(t.builder.map(map, {linear(t, t.input({rows, 7}), 15)}), 1);
    }
    Trial t(0);
    const Value y = convolve(t, t.input({2, 5, 9}), 5, {{1, 1}, {1, 1}}, {3, 3});
    t.check(t.builder.map(map, {t.builder.normalize(prim::Normalize::Standard, y, {2, 3}, 1e-5)}), 64);
    Trial u(0);
    u.check(u.builder.map(map, {u.builder.transpose(u.input({31, 45}))}), 2);
  }
  CHECK(Trial::kinds().contains("transpose and map"));
}

TEST_CASE("work whose result is only read at one token is done for that token") {
  const bool also_read_whole = GENERATE(false, true);
  Trial t(0);
  Builder& b = t.builder;
  const Value x = t.input({9, 20}) + t.weight({9, 20});
  const Value hidden = activation(t, linear(t, b.normalize(prim::Normalize::Standard, x, {2}, 1e-5), 33));
  const Value y = x + linear(t, hidden, 20) * t.input({1, 20});
  const Value token = b.slice(y, 1, 8, 1);
  t.check(also_read_whole ? token + b.reduce(prim::Reduce::Mean, y, {1}) : token, 3);
  const std::optional<Program> narrowed = engine::narrow_to_slices(t.program);
  REQUIRE(narrowed.has_value() != also_read_whole);
  if (narrowed) CHECK(total_costs(*narrowed).macs * 9 == total_costs(t.program).macs);
}

TEST_CASE("weights beyond the cache, and sums too long for one slice") {
  Trial t(1);
  const Value x = t.input({3, 1100});
  t.check(activation(t, x + linear(t, linear(t, x, 210), 1100)), 5);
}

TEST_CASE("a large image with few channels, and a depthwise one with many") {
  const unsigned seed = GENERATE(range(0U, 6U));
  Trial t(seed);
  const bool depthwise = seed % 2 == 0;
  const Index channels = depthwise ? t.between(17, 70) : t.between(1, 3);
  const Value x = t.input({channels, t.between(20, 30), depthwise ? t.between(9, 30) : t.between(200, 300)});
  const Value y = convolve(t, x, channels, {{1, 1}, {1, 1}, {1, 1}, depthwise ? channels : 1}, {3, 3});
  t.check(random_pool(t, activation(t, x + y)), 2);
}

TEST_CASE("a transposed convolution of a large image to few channels") {
  const Index stride = GENERATE(2, 3);
  Trial t(0);
  t.check(activation(t, convolve(t, t.input({9, 11, 130}), 2, {{stride, stride}, {1, 1}, {1, 1}, 1, true}, {3, 4})), 1);
}

TEST_CASE("depthwise filters of every width, stride and dilation") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Trial t(seed);
    const Index channels = t.between(14, 35);
    const Index taps = 2 + seed % 6;
    const Index stride = seed / 6 == 2 ? 2 : 1;
    const Index dilation = seed / 6 == 3 ? 2 : 1;
    const Value x = t.input({channels, t.between(1, 12), t.between(1, 40)});
    t.check(convolve(t, x, channels, {{stride, stride}, {taps / 2, taps / 2}, {dilation, dilation}, channels},
                     {taps, taps}),
            1);
  }
  CHECK(Trial::kinds().contains("depthwise 3x3"));
}

TEST_CASE("a convolution reads through upsampling and concatenation") {
  const Index taps = GENERATE(1, 3);
  Trial t(0);
  Builder& b = t.builder;
  t.overrides.method = engine::method::Winograd{6, true};
  const Value large = b.resize({prim::Sample::Nearest}, t.input({19, 7, 9}), {14, 27});
  t.plant(100, kInfinity);
  t.check(convolve(t, b.concat({t.input({13, 14, 27}), large}, 1), 30, {{1, 1}, {1, 1}}, {taps, taps}), 2);
}

TEST_CASE("a convolution takes in the zeros that pad its input") {
  const double value = GENERATE(0, 1);
  Trial t(0);
  Trial::kinds().clear();
  const Value padded = t.builder.pad({prim::Pad::Constant, {0, 0, 0, 3}, value}, t.input({3, 5, 21}), {1, 3, 7, 25});
  t.check(convolve(t, padded, 4, {.stride = {2, 1}, .padding = {1, 0}}, {3, 2}), 2);
  const bool is_stored = Trial::kinds().contains("assemble");
  CHECK(is_stored == (value != 0));
}

TEST_CASE("integers and booleans move as they are") {
  const DType dtype = GENERATE(DType::Int64, DType::Int32, DType::Bool);
  Trial t(0);
  t.tolerance = 0;
  Builder& b = t.builder;
  const Value x = t.input({6, 5}, 0, 2e9, dtype);
  const Value y = b.cast(t.input({5, 3}, 0, 2, DType::Int32), dtype);
  t.check(b.reshape(b.concat({b.transpose(b.slice(x, 1, 1, 4)), y}, 2), {1, -1}), 3);
}

TEST_CASE("resizing and grid sampling") {
  const unsigned seed = GENERATE(range(0U, 54U));
  CAPTURE(seed);
  Trial t(seed);
  const Value x = t.input({t.one_of<Index>({1, 3, 19}), t.between(1, 9), t.between(1, 21)});
  prim::Sample sample{static_cast<prim::Sample::Mode>(seed % 3), static_cast<prim::Sample::Outside>(seed / 3 % 3),
                      t.coin()};
  if (seed < 36) return t.check(t.builder.sample(sample, x, t.input({t.between(1, 5), t.between(1, 9), 2}, -3, 3)), 2);
  sample = {seed % 2 == 0 ? prim::Sample::Bilinear : prim::Sample::Bicubic, prim::Sample::Border, sample.align_corners};
  t.check(t.builder.resize(sample, x, {2 * x.extent(2), 3 * x.extent(3)}), 2);
}

TEST_CASE("attention, scans and batched products") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  Trial t(seed);
  const Index length = t.one_of<Index>({1, 5, 33, 150});
  const Index heads = t.between(1, 2) * 2;
  const Index depth = t.between(1, 20);
  const Index width = t.between(1, 70);
  const Value q = t.input({length, heads, depth});
  if (seed % 4 == 0) {
    return t.check(t.builder.matmul(t.builder.transpose(q, 1, 2), t.builder.transpose(t.input({heads, width, depth}))),
                   2);
  }
  if (seed % 4 == 1) {
    const Value k = t.input({length, heads, depth}, -.3, .3);
    const Value v = t.input({length, heads, width});
    const Value decay = t.input({length, heads, t.coin() ? depth : 1}, -1, 0);
    return t.check(t.builder.scan(q, k, v, decay, t.coin() ? t.input({length, heads, 1}, 0, 1) : Value{}), 2);
  }
  const prim::Attention how{.4, t.coin() ? 0. : 3., t.coin(), t.coin() ? 0 : t.between(1, 40)};
  const Index keys = how.causal || how.window > 0 ? length : t.between(1, 80);
  const Index groups = t.coin() ? heads : heads / 2;
  const Value k = t.input({keys, groups, depth});
  const Value v = t.input({keys, groups, width});
  t.check(t.builder.attention(how, q, k, v, t.coin() ? t.weight({heads, length, keys}) : Value{}), 2);
}

TEST_CASE("mixtures of experts") {
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  Trial t(seed);
  const Index width = t.between(1, 40);
  const Index hidden = t.between(1, 80);
  const Index experts = t.between(2, 5);
  const prim::Route route{t.between(1, experts), t.coin(), {Function::Silu, 1}, t.coin(), t.coin()};
  const Value x = t.input({t.between(1, 70), width});
  std::vector<Value> weights;
  for (Index layer = 0; layer < experts * (route.gated ? 3 : 2); ++layer) {
    const bool down = layer % (route.gated ? 3 : 2) == 1;
    weights.push_back(t.weight(down ? Shape{width, hidden} : Shape{hidden, width}, 20));
    if (route.biased) weights.push_back(t.weight({down ? width : hidden}));
  }
  t.check(t.builder.route(route, x, t.input({x.extent(1), experts}), weights), 3);
}

TEST_CASE("16-bit weights that a few rows wait for lose nothing") {
  const unsigned seed = GENERATE(range(0U, 6U));
  CAPTURE(seed);
  Trial t(seed);
  t.stored = t.one_of({DType::Float16, DType::BFloat16});
  const Value hidden = activation(t, linear(t, t.input({t.between(500, 700)}), t.between(400, 600)));
  t.check(linear(t, hidden, t.between(1, 70)), t.between(1, 5));
}

TEST_CASE("bfloat16 layers") {
  Trial::kinds().clear();
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Trial t(seed, DType::BFloat16);
    t.stored = t.one_of({DType::Float32, DType::BFloat16});
    t.tolerance = 2e-2;
    t.overrides.method = engine::method::Bfloat16Dot{};
    const Value x = t.input({t.between(5, 90), t.between(1, 6), t.between(5, 90)}, -2, 2, DType::BFloat16);
    const prim::Conv conv{
        .stride = {t.between(1, 2), 2}, .padding = {1, 1}, .dilation = {1, 2}, .transposed = seed % 4 == 1};
    const Value y = seed % 2 == 0 ? linear(t, x, t.between(17, 150)) : convolve(t, x, t.between(17, 70), conv, {2, 3});
    t.check(activation(t, t.coin() ? y * per_channel(t, y, seed % 2 == 0 ? 3 : 1) : y), 2);
  }
  for (const Index depth : {1, 37, 50}) {
    Trial t(0, DType::BFloat16);
    t.tolerance = 2e-2;
    const Value a = t.input({2, 70, depth}, -2, 2, DType::BFloat16);
    t.check(t.builder.matmul(t.builder.map(prim::Map{Function::Tanh}, {a}),
                             t.input({2, depth, 65}, -2, 2, DType::BFloat16)),
            2);
  }
  const bool has_dot_product = std::ranges::count(available_isas(), "avx512-zen") > 0;
  CHECK(Trial::kinds().contains("product, bfloat16 dot") == has_dot_product);
  CHECK(Trial::kinds().contains("matmul, bfloat16 dot") == has_dot_product);
  CHECK(Trial::kinds().contains("conv 2x3, bfloat16 dot") == has_dot_product);
}

TEST_CASE("ids, conditions and batch multiples") {
  Trial t(0);
  Builder& b = t.builder;
  const Value ids = t.input({9}, 0, 11, DType::Int64);
  const Value tokens = b.gather(t.weight({11, 21}), ids, 0);
  const Value picked = b.gather(tokens, b.reduce(prim::Reduce::ArgMax, ids, {1}), 1);
  const Value mixed =
      b.map({Function::Select}, {b.cast(t.input({9, 21}, 0, 2, DType::Int32), DType::Bool), tokens, picked});
  const Value both = linear(t, b.concat({mixed, tokens}, 0), 4);
  t.check(b.concat({b.slice(both, 0, 1, 1), b.slice(both, 0, 0, 1)}, 0), 1500);
}

}  // namespace netc::test
