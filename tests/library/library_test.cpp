#include <malloc.h>
#include <netc/netc.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <new>
#include <random>
#include <thread>

#include "catch.h"

namespace {

std::atomic<long> allocations = 0;

// Every kind of step that has working memory.
constexpr const char* kMixed =
    "conv(8, kernel_size=3, padding=1) / group_norm(2) / silu() / max_pool(2) / patch_embed(16, 2) / "
    "transformer_block(2) / moe(4, 2, 16) / pool_tokens() / linear(5) / softmax()";

netc::Network mixed_network() {
  return netc::Network::from_text(kMixed, {.inputs = {"B,3,16,16"}, .seed = 1, .batch = 40});
}

std::vector<float> wave(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(i));
  return values;
}

// Its layers change method and layout with the batch and the length, and its positions and rotations are tables.
constexpr const char* kSequence =
    "conv1d(32, 3, padding=1) / relu() / conv1d(96, 3, padding=1, spectral_norm=True) / transpose(1, 2) / "
    "pos_embed(600) / transformer_block(2, rope=True) / linear(5)";

netc::Network sequence_network() { return netc::Network::from_text(kSequence, {.inputs = {"B,4,T"}, .seed = 1}); }

struct Call {
  std::int64_t batch;
  std::int64_t length;
};

/// On an input of [batch, 4, length].
std::vector<float> run_at(netc::Session& session, Call call) {
  const std::vector<float> x = wave(call.batch * 4 * call.length);
  const netc::InputView input(x, {call.batch, 4, call.length});
  std::vector<float> y(session.outputs_for({input})[0].elements * call.batch);
  session.run({input}, {y});
  return y;
}

/// What a network that has only this call's plan gives.
std::vector<float> run_alone(const char* script, Call call) {
  const netc::LoadOptions options{
      .inputs = {"B,4,T"}, .sizes = {"T=" + std::to_string(call.length)}, .seed = 1, .batch = call.batch};
  netc::Session session(netc::Network::from_text(script, options));
  return run_at(session, call);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const netc::Error& error) {
    return std::string(error.code()) + " " + error.what();
  }
  return "no error";
}

bool fails_with(std::string_view words, const std::function<void()>& action) {
  const std::string said = error_of(action);
  UNSCOPED_INFO(said);
  return said.find(words) != std::string::npos;
}

}  // namespace

// A sanitizer brings its own allocator.
#ifndef NETC_SANITIZED
[[gnu::noinline]] void* operator new(size_t size, std::align_val_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof(void*)), size) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}
[[gnu::noinline]] void* operator new(size_t size) {
  return operator new(size, std::align_val_t{alignof(std::max_align_t)});
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

TEST_CASE("a pinned network's session allocates nothing after its first run") {
  const int threads = GENERATE(1, 3);
  const long at_start = allocations;
  netc::Session session(mixed_network(), threads);
  const std::vector<float> x = wave(100 * 768);
  std::vector<float> y(100 * 5);
  session.run({x}, {y});
  const long after_first_run = allocations;
  for (const size_t batch : {100, 1, 7, 0, 99}) {
    session.run({std::span(x).first(batch * 768)}, {std::span(y).first(batch * 5)});
  }
  const long at_end = allocations;
  CHECK(after_first_run > at_start + 100);  // The count does see into the library.
  CHECK(at_end == after_first_run);
}

TEST_CASE("a run with shapes that its session has met allocates nothing") {
  netc::Session session(sequence_network(), GENERATE(1, 3));
  const std::vector<float> x = wave(40 * 4 * 90);
  std::vector<float> y(40 * 90 * 5);
  const auto run_all = [&] {
    for (const auto [batch, length] : {Call{1, 3}, {40, 90}, {0, 5}, {7, 3}, {1, 90}, {40, 2}}) {
      session.run({{std::span(x).first(batch * 4 * length), {batch, 4, length}}},
                  {std::span(y).first(batch * length * 5)});
    }
  };
  run_all();
  const long after_first_round = allocations;
  run_all();
  const long at_end = allocations;
  CHECK(at_end == after_first_round);
}

TEST_CASE("plans are bounded, and one that was dropped comes back the same") {
  // Each length has tables of its own, of 250 kB on average.
  netc::Session session(netc::Network::from_text("rope(1)", {.inputs = {"B,T,256"}}));
  const std::vector<float> x = wave(1000 * 256);
  const auto run = [&](std::int64_t length) {
    std::vector<float> y(length * 256);
    session.run({{std::span(x).first(y.size()), {1, length, 256}}}, {y});
    return y;
  };
  const std::vector<float> first = run(1);
  const size_t in_use_before = mallinfo2().uordblks + mallinfo2().hblkhd;
  for (std::int64_t length = 2; length <= 500; ++length) run(length);
  CHECK(mallinfo2().uordblks + mallinfo2().hblkhd < in_use_before + (48 << 20));
  const long before_return = allocations;
  CHECK(run(1) == first);
  CHECK(allocations > before_return + 100);
}
#endif

TEST_CASE("a network is described without its weights") {
  const auto network = netc::Network::from_text("embedding(50, 8) / linear()",
                                                {.inputs = {"ids=B,T"}, .outputs = {"B,T,3"}, .sizes = {"T=6"}});
  CHECK(network.parameters() == 50 * 8 + 8 * 3 + 3);
  CHECK(network.macs() == 6 * 8 * 3);
  CHECK(network.inputs()[0].name == "ids");
  CHECK(network.inputs()[0].dtype == "int64");
  CHECK(network.outputs()[0].shape == std::vector<std::int64_t>{1, 6, 3});
  CHECK(network.summary().starts_with("Network: ids=[B, 6] -> [B, 6, 3]"));
  CHECK(fails_with("E_WEIGHTS", [&] { const netc::Session session(network); }));
}

TEST_CASE("a session runs on the caller's buffers") {
  netc::Session session(netc::Network::from_text("less = sub(a, b) / more = relu()",
                                                 {.inputs = {"a=B,2", "b=B,2"}, .outputs = {"less", "more"}}));
  const std::array<float, 4> a{1, 2, 3, 4};
  const std::vector<float> b{4, 3, 2, 1};
  std::vector<float> less(4);
  std::vector<float> more(4);
  session.run({a, b}, {less, more});
  CHECK(less == std::vector<float>{-3, -1, 1, 3});
  CHECK(more == std::vector<float>{0, 0, 1, 3});

  std::vector<float> odd(3);
  std::vector<std::int32_t> integers(4);
  CHECK(fails_with("got 1 and 2 buffers", [&] { session.run({a}, {less, more}); }));
  CHECK(fails_with("`more` has 3 elements", [&] { session.run({a, b}, {less, odd}); }));
  CHECK(fails_with("`b` must hold float32", [&] { session.run({a, integers}, {less, more}); }));
  CHECK(fails_with("`less` overlaps", [&] { session.run({a, less}, {less, more}); }));
  CHECK(fails_with("`more` overlaps", [&] { session.run({a, b}, {less, less}); }));
}

TEST_CASE("threads share a network, and get the same bytes as one") {
  const std::vector<float> x = wave(45 * 768);
  std::vector<float> alone(45 * 5);
  netc::Session(mixed_network()).run({x}, {alone});
  CHECK(alone[0] + alone[1] + alone[2] + alone[3] + alone[4] > 0.999F);

  const netc::Network network = mixed_network();  // The threads race to pack its weights.
  std::vector<std::vector<float>> results(4, std::vector<float>(alone.size()));
  std::vector<std::thread> callers;
  callers.reserve(results.size());
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&, i] {
      netc::Session session(network, 1 + i % 2);
      for (int repeat = 0; repeat < 5; ++repeat) session.run({x}, {results[i]});
    });
  }
  for (std::thread& caller : callers) caller.join();
  for (const auto& result : results) CHECK(result == alone);
}

TEST_CASE("faults arrive as errors with their text") {
  CHECK(fails_with("1 | softpls()", [] { netc::Network::from_text("softpls()", {.inputs = {"B,2"}}); }));
  CHECK(fails_with("E_IO", [] { netc::Network::load(NETC_SOURCE_DIR "/absent.net"); }));
  CHECK(fails_with("E_USAGE", [] { netc::Network::from_text("relu()", {.inputs = {"B,,2"}}); }));

  netc::Session lookup(netc::Network::from_text("embedding(3, 2)", {.inputs = {"B,1"}, .seed = 0}));
  std::vector<float> y(2);
  CHECK(fails_with("E_DATA", [&] { lookup.run({std::array<std::int64_t, 1>{3}}, {y}); }));
  CHECK(fails_with("no error", [&] { lookup.run({std::array<std::int64_t, 1>{2}}, {y}); }));

  netc::Session mixing(
      netc::Network::from_text("batch_norm(affine=False, track_running_stats=False)", {.inputs = {"4,2"}}));
  CHECK(fails_with("mixes samples", [&] { mixing.run({wave(2)}, {y}); }));
}

TEST_CASE("nodes become outputs, and a profile names them") {
  const auto network = netc::Network::from_text("relu(name='cut') / scale(2.0)", {.inputs = {"B,2"}});
  const netc::Network traced = network.with_outputs({"cut"});
  CHECK(network.outputs().size() == 1);
  CHECK(traced.outputs()[1].name == "cut");
  CHECK(fails_with("did you mean `cut`", [&] { return network.with_outputs({"cutt"}); }));

  const std::vector<float> x{-1, 3};
  std::vector<float> y(2);
  std::vector<float> cut(2);
  const std::array<netc::InputView, 1> inputs{x};
  const std::array<netc::OutputView, 2> outputs{y, cut};
  const auto steps = netc::Session(traced).profile(inputs, outputs);
  CHECK(y == std::vector<float>{0, 6});
  CHECK(cut == std::vector<float>{0, 3});
  CHECK(steps.at(0).nodes == std::vector<std::string>{"cut"});
}

TEST_CASE("rules rewrite the keys of a weights file") {
  const std::string digits = NETC_SOURCE_DIR "/samples/digits.net";
  const auto with_rule = [&](const char* kind, const char* text) {
    const netc::Session session(netc::Network::load(digits, {.rules = {{kind, text}}}));
  };
  CHECK(fails_with("no error", [&] { with_rule("rename", "^nodes\\.n_="); }));
  CHECK(fails_with("E_WEIGHTS", [&] { with_rule("ignore", "bias"); }));
  CHECK(fails_with("E_USAGE", [&] { with_rule("drop", "bias"); }));
}

TEST_CASE("a summary comes in each format") {
  const auto network = netc::Network::from_text("linear(3)", {.inputs = {"B,2"}});
  CHECK(network.summary(false, "json").find(R"("parameters":9)") != std::string::npos);
  CHECK(network.summary(false, "svg").starts_with("<svg"));
  CHECK(fails_with("E_USAGE", [&] { return network.summary(false, "yaml"); }));
}

TEST_CASE("each batch gets the plan that would be pinned for it") {
  const auto load = [](std::int64_t batch) {
    return netc::Network::from_text("linear(700) / linear(4)", {.inputs = {"B,700"}, .seed = 0, .batch = batch});
  };
  netc::Session session(load(0));
  netc::Session pinned(load(96));
  const std::vector<float> x = wave(96 * 700);
  std::vector<float> y(96 * 4);
  session.run({std::span(x).first(0)}, {std::span(y).first(0)});
  CHECK(session.tile() == 0);
  for (netc::Session* each : {&session, &pinned}) each->run({std::span(x).first(700)}, {std::span(y).first(4)});
  CHECK(session.tile() == 1);
  CHECK(pinned.tile() > 1);
  session.run({x}, {y});
  CHECK(session.tile() == pinned.tile());
}

TEST_CASE("a result's bytes do not depend on earlier calls, nor on other threads that are making plans") {
  // In the second, the weights' shapes depend on the length. The third mixes samples.
  const char* const script = GENERATE(as<const char*>(), kSequence, "flatten() / linear(40) / layer_norm()",
                                      "batch_norm(track_running_stats=False) / conv1d(8, 1)");
  const std::vector<Call> calls{{1, 2}, {2, 7}, {33, 7}, {1, 31}, {3, 30}, {16, 31}, {1, 200}, {5, 200}, {70, 2}};
  std::vector<std::vector<float>> expected;
  expected.reserve(calls.size());
  for (const Call call : calls) expected.push_back(run_alone(script, call));

  const auto network = netc::Network::from_text(script, {.inputs = {"B,4,T"}, .seed = 1});
  std::atomic<int> differences = 0;
  std::vector<std::thread> callers;
  callers.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    callers.emplace_back([&, thread] {
      if (thread == 0) network.prepare();
      netc::Session session(network, 1 + thread % 2);
      // Whatever a run leaves in the session's memory must not show in the next.
      const std::vector<float> poison(80 * 4 * 40, NAN);
      std::vector<float> ignored(80 * session.outputs_for({{poison, {80, 4, 40}}})[0].elements);
      session.run({{poison, {80, 4, 40}}}, {ignored});
      std::mt19937 random(thread);
      for (int turn = 0; turn < 20; ++turn) {
        const size_t which = random() % calls.size();
        if (run_at(session, calls[which]) != expected[which]) ++differences;
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(differences == 0);
}

TEST_CASE("a buffer's shape tells one long signal from two short ones") {
  const auto load = [](const char* shape, std::int64_t batch) {
    return netc::Network::from_text("mean(2)", {.inputs = {shape}, .sizes = {"L=160"}, .batch = batch});
  };
  const std::vector<float> samples(320, 3);
  std::vector<float> one(1);
  std::vector<float> two(2);
  netc::Session session(load("B,1,L", 0));
  session.run({{samples, {1, 1, 320}}}, {{one, {1, 1}}});
  session.run({samples}, {two});
  CHECK(one == std::vector<float>{3});
  CHECK(two == std::vector<float>{3, 3});

  CHECK(fails_with("carries the shape [1, 1, 300]", [&] { session.run({{samples, {1, 1, 300}}}, {one}); }));
  CHECK(fails_with("carries the shape [-1, 1, -320]", [&] { session.run({{samples, {-1, 1, -320}}}, {one}); }));
  CHECK(fails_with("is [1, 2], but this run needs [2, 1]", [&] { session.run({samples}, {{two, {1, 2}}}); }));
  CHECK(fails_with("E_DATA", [&] { netc::Session(load("B,1,160", 0)).run({{samples, {1, 1, 320}}}, {two}); }));
  CHECK(fails_with("E_DATA", [&] { netc::Session(load("B,1,L", 2)).run({{samples, {1, 1, 320}}}, {two}); }));
  CHECK(fails_with("must carry one", [&] { netc::Session(sequence_network()).run({samples}, {two}); }));
  CHECK(fails_with("E_AMBIGUOUS", [] { netc::Network::from_text("relu()", {.inputs = {"B,T"}, .batch = 1}); }));
}

TEST_CASE("nodes are outputs at every length") {
  const auto network = netc::Network::from_text("relu(name='cut') / mean(2)", {.inputs = {"B,1,T"}, .sizes = {"T=5"}});
  std::vector<float> mean(1);
  std::vector<float> cut(2);
  netc::Session(network.with_outputs({"cut"})).run({{std::array{-1.F, 3.F}, {1, 1, 2}}}, {mean, cut});
  CHECK(mean == std::vector<float>{1.5});
  CHECK(cut == std::vector<float>{0, 3});
}

TEST_CASE("plans never read the weights' file again") {
  const std::string copy = std::filesystem::temp_directory_path() / ("netc-weights-" + std::to_string(getpid()));
  const std::string digits = NETC_SOURCE_DIR "/samples/digits.net";
  std::filesystem::copy_file(NETC_SOURCE_DIR "/samples/digits.safetensors", copy);
  netc::Session session(netc::Network::load(digits, {.weights = copy}));
  const auto too_late = netc::Network::load(digits, {.weights = copy});
  std::ofstream(copy) << "Training has begun again.";
  CHECK(fails_with("E_WEIGHTS", [&] { too_late.prepare(); }));
  std::filesystem::remove(copy);

  for (const std::int64_t batch : {1, 100}) {
    const std::vector<float> x = wave(batch * 64);
    std::vector<float> got(batch * 10);
    std::vector<float> expected(got.size());
    session.run({x}, {got});
    netc::Session(netc::Network::load(digits, {.batch = batch})).run({x}, {expected});
    CHECK(got == expected);
  }
}

TEST_CASE("a pool takes arrays of any type, by name, from any thread") {
  const std::array<double, 2> weight{2, 10};
  const std::array<std::int64_t, 2> row{1, 2};
  const netc::SessionPool pool(netc::Network::from_text(
      "linear(1, bias=False)", {.inputs = {"B,2"}, .tensors = {{{"0.weight", "float64", row, weight.data()}}}}));
  std::array<float, 4> results{};
  std::vector<std::thread> callers;
  callers.reserve(results.size());
  for (std::uint8_t thread = 0; thread < 4; ++thread) {
    callers.emplace_back([&, thread] {
      const std::array<std::uint8_t, 2> x{1, thread};
      const std::array<netc::ArrayView, 1> inputs{{{"x", "uint8", row, x.data()}}};
      for (int turn = 0; turn < 100; ++turn) results[thread] += *static_cast<float*>(pool.run(inputs)[0].data.get());
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(results == std::array<float, 4>{200, 1200, 2200, 3200});
}

TEST_CASE("loading and planning do not depend on the caller's floating-point mode, and leave it as it was") {
  const auto load_and_run = [](const std::vector<double>& x) {
    const std::string script = std::string("scale(0.1) / ") + kSequence;
    const auto network = netc::Network::from_text(script, {.inputs = {"B,4,T"}, .seed = 1});
    network.prepare();
    const std::array<std::int64_t, 3> shape{1, 4, 30};
    const std::array<netc::ArrayView, 1> inputs{{{"", "float64", shape, x.data()}}};
    const std::vector<netc::Array> y = netc::SessionPool(network, 2).run(inputs);
    return network.summary(true, "svg") +
           std::string(static_cast<const char*>(y[0].data.get()), 30 * 5 * sizeof(float));
  };
  const std::vector<double> x(4 * 30, 0.1);
  const std::string expected = load_and_run(x);

  const int rounding = GENERATE(FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO);
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(rounding);
  feenableexcept(FE_ALL_EXCEPT);  // Most Arm processors cannot trap, and ignore this.
  const std::string got = load_and_run(x);
  const int rounding_after = std::fegetround();
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  std::fesetenv(FE_DFL_ENV);
  CHECK((got == expected));
  CHECK(rounding_after == rounding);
  CHECK(raised == 0);
}
