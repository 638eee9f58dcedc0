#include <algorithm>

#include "base/system.h"
#include "library/network_state.h"

namespace netc {
namespace {

/// Holds the buffers on one side of a run to their ports.
template <class Void>
class PortBuffers {
 public:
  explicit PortBuffers(const std::vector<PortInfo>& ports) : ports_(ports), addresses_(ports.size()) {
    for (const PortInfo& port : ports) {
      const DType dtype = *dtype_named(port.dtype);
      elements_.push_back({static_cast<size_t>(size_of(dtype)), is_float(dtype)});
    }
  }

  void set(std::span<const BufferView<Void>> views, size_t batch) {
    for (size_t i = 0; i < ports_.size(); ++i) {
      const BufferView<Void>& view = views[i];
      const PortInfo& port = ports_[i];
      const auto [size, is_float] = elements_[i];
      if (view.element_size != size || (size != 2 && view.is_float != is_float)) {
        fail(Code::Usage, "the buffer of `{}` must hold {}", port.name, port.dtype);
      }
      if (size_t wanted = 0; __builtin_mul_overflow(port.elements, batch, &wanted) || view.elements != wanted) {
        fail(Code::Usage, "the buffer of `{}` has {} elements, but an example has {} and the batch is {}", port.name,
             view.elements, port.elements, batch);
      }
      addresses_[i] = view.data;
    }
  }

  [[nodiscard]] std::span<Void* const> addresses() const { return addresses_; }

 private:
  struct Element {
    size_t size;
    bool is_float;
  };

  const std::vector<PortInfo>& ports_;
  std::vector<Element> elements_;
  std::vector<Void*> addresses_;
};

/// The bytes of a buffer.
struct Range {
  std::uintptr_t begin = 0;
  int output = -1;  ///< Or an input.
  std::uintptr_t end = 0;

  auto operator<=>(const Range&) const = default;
};

template <class Void>
Range range_of(const BufferView<Void>& view, int output) {
  const auto begin = reinterpret_cast<std::uintptr_t>(view.data);
  return {begin, output, begin + view.elements * view.element_size};
}

/// An output that overlaps another buffer, or -1. Sorting keeps that cheap when every node of a network is an output.
int overlapping_output(std::vector<Range>& ranges) {
  std::ranges::sort(ranges);
  std::uintptr_t furthest_end = 0;
  Range last_output;
  for (const Range& range : ranges) {
    if (range.output >= 0 && range.begin < furthest_end) return range.output;
    if (range.begin < last_output.end) return last_output.output;
    furthest_end = std::max(furthest_end, range.end);
    if (range.output >= 0) last_output = range;
  }
  return -1;
}

}  // namespace

struct Session::State {
  State(const std::shared_ptr<Network::State>& of, int thread_count)
      : network(of),
        threads(thread_count > 0 ? thread_count : usable_cores()),
        inputs(of->inputs),
        outputs(of->outputs),
        ranges(of->inputs.size() + of->outputs.size()) {
    network->source->batch ? start(*network->source->batch) : network->bind_weights();
  }

  void start(Index batch) {
    engine = &network->compiled(batch);
    runner.emplace(*engine, threads);
  }

  /// Checks a run's buffers, keeps their addresses, and gives the batch.
  Index accept(std::span<const InputView> input_views, std::span<const OutputView> output_views) {
    if (input_views.size() != network->inputs.size() || output_views.size() != network->outputs.size()) {
      fail(Code::Usage, "the run got {} and {} buffers, but the network's inputs and outputs are {} and {}",
           input_views.size(), output_views.size(), network->inputs.size(), network->outputs.size());
    }
    const size_t examples = input_views[0].elements / network->inputs[0].elements;
    inputs.set(input_views, examples);
    outputs.set(output_views, examples);

    auto range = ranges.begin();
    for (const InputView& view : input_views) *range++ = range_of(view, -1);
    for (int output = 0; const OutputView& view : output_views) *range++ = range_of(view, output++);
    if (const int output = overlapping_output(ranges); output >= 0) {
      fail(Code::Usage, "the buffer of `{}` overlaps another", network->outputs[output].name);
    }

    const auto batch = static_cast<Index>(examples);
    if (batch == 0) return 0;
    if (!runner) start(batch);
    if (network->source->mixes_samples && batch != engine->tile()) {
      fail(Code::Usage, "this network mixes samples, so it runs only the batch that it was tuned for: {}, not {}",
           engine->tile(), batch);
    }
    return batch;
  }

  std::shared_ptr<Network::State> network;
  int threads;
  PortBuffers<const void> inputs;
  PortBuffers<void> outputs;
  std::vector<Range> ranges;
  const Engine* engine = nullptr;
  std::optional<Runner> runner;
};

Session::Session(const Network& network, int threads)
    : state_(guarded([&] { return std::make_unique<State>(network.state_, threads); })) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::run(std::span<const InputView> inputs, std::span<const OutputView> outputs) {
  guarded([&] {
    const Index batch = state_->accept(inputs, outputs);
    if (batch > 0) state_->runner->run(state_->inputs.addresses(), state_->outputs.addresses(), batch);
  });
}

std::vector<StepProfile> Session::profile(std::span<const InputView> inputs, std::span<const OutputView> outputs) {
  return guarded([&] {
    const Index batch = state_->accept(inputs, outputs);
    const std::vector<std::string>& names = state_->network->source->model.program().nodes;
    std::vector<StepProfile> steps;
    if (batch == 0) return steps;
    for (const StepTime& time :
         state_->runner->profile(state_->inputs.addresses(), state_->outputs.addresses(), batch)) {
      StepProfile& step = steps.emplace_back(StepProfile{time.kind, {}, time.macs, time.seconds});
      for (const int node : time.nodes) step.nodes.push_back(names[node]);
    }
    return steps;
  });
}

int Session::threads() const { return state_->threads; }
std::string_view Session::isa() const { return state_->network->source->isa; }
std::int64_t Session::tile() const { return state_->engine != nullptr ? state_->engine->tile() : 0; }

}  // namespace netc
