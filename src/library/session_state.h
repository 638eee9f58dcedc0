#pragma once

#include <compare>
#include <cstdint>

#include "library/network_state.h"

namespace netc {

struct Session::State {
  State(std::shared_ptr<Network::State> of, int thread_count);

  /// Takes up the plan for inputs of these shapes, and gives their batch. It looks at no buffer's type or address.
  Index choose_plan(std::span<const InputView> inputs);
  /// Holds the buffers to that plan, and keeps their addresses.
  void accept(std::span<const InputView> inputs, std::span<const OutputView> outputs, Index batch);
  void run(Index batch);

  /// The bytes of a buffer.
  struct Range {
    std::uintptr_t begin = 0;
    int output = -1;  ///< Or an input.
    std::uintptr_t end = 0;

    auto operator<=>(const Range&) const = default;
  };

  std::shared_ptr<Network::State> network;
  int threads;
  CallPlan plan;
  std::optional<Runner> runner;
  std::vector<const void*> input_addresses;
  std::vector<void*> output_addresses;

 private:
  void write_key(std::span<const InputView> inputs);
  void take_up(CallPlan next);

  Plans::Key key_;
  Plans::Key key_of_plan_;
  std::vector<Range> ranges_;
};

/// What Session's `threads` stands for.
int thread_count(int threads);

}  // namespace netc
