#include <netc/netc.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <new>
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

TEST_CASE("a session allocates nothing after its first run") {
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

TEST_CASE("without a batch, the first run's is tuned for") {
  const auto load = [](std::int64_t batch) {
    return netc::Network::from_text("linear(700) / linear(4)", {.inputs = {"B,700"}, .seed = 0, .batch = batch});
  };
  netc::Session session(load(0));
  const std::vector<float> x = wave(96 * 700);
  std::vector<float> y(96 * 4);
  session.run({std::span(x).first(0)}, {std::span(y).first(0)});
  CHECK(session.tile() == 0);
  session.run({x}, {y});
  CHECK(session.tile() > 1);
  CHECK(session.tile() == netc::Session(load(96)).tile());
}
