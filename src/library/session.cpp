#include <algorithm>

#include "base/system.h"
#include "library/session_state.h"

namespace netc {
namespace {

Shape to_shape(const Extents& extents) { return {extents.begin(), extents.end()}; }

bool has_shape(const Extents& extents, const PortInfo& port, Index batch) {
  return extents.size() == port.shape.size() && extents[0] == port.shape[0] * batch &&
         std::equal(extents.begin() + 1, extents.end(), port.shape.begin() + 1);
}

/// The batch of the first input's buffer, rounded down.
Index batch_of(const InputView& view, const PortInfo& port) {
  if (view.shape.size() == 0) return static_cast<Index>(view.elements / port.elements);
  return port.shape.empty() ? view.shape[0] : view.shape[0] / port.shape[0];
}

/// Before anything is planned for its shape.
void require_own_shape(const InputView& view, const PortInfo& port) {
  if (view.shape.size() == 0) {
    if (port.elements > 0) return;
    fail(Code::Usage, "the shape of `{}` is open, so its buffer must carry one, as in {{values, {{1, 128}}}}",
         port.name);
  }
  size_t count = 1;
  bool is_sound = true;
  for (const Index extent : view.shape) is_sound &= extent >= 0 && !__builtin_mul_overflow(count, extent, &count);
  if (!is_sound || count != view.elements) {
    fail(Code::Usage, "the buffer of `{}` has {} elements, but carries the shape {}", port.name, view.elements,
         to_string(to_shape(view.shape)));
  }
}

template <class Void>
void require_fit(const BufferView<Void>& view, const PortInfo& port, DType dtype, Index batch) {
  const auto size = static_cast<size_t>(size_of(dtype));
  if (view.element_size != size || (size != 2 && view.is_float != is_float(dtype))) {
    fail(Code::Usage, "the buffer of `{}` must hold {}", port.name, port.dtype);
  }
  if (view.shape.size() > 0 && !has_shape(view.shape, port, batch)) {
    Shape wanted = port.shape;
    wanted[0] *= batch;
    fail(Code::Data, "the buffer of `{}` is {}, but this run needs {}", port.name, to_string(to_shape(view.shape)),
         to_string(wanted));
  }
  if (size_t wanted = 0; __builtin_mul_overflow(port.elements, batch, &wanted) || view.elements != wanted) {
    fail(Code::Usage, "the buffer of `{}` has {} elements, but an example has {} and the batch is {}", port.name,
         view.elements, port.elements, batch);
  }
}

/// An output that overlaps another buffer, or -1. Sorting keeps that cheap when every node of a network is an output.
template <class Range>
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

void require_counts(const std::vector<PortInfo>& inputs, const std::vector<PortInfo>& outputs, size_t input_buffers,
                    size_t output_buffers) {
  if (input_buffers == inputs.size() && output_buffers == outputs.size()) return;
  fail(Code::Usage, "the run got {} and {} buffers, but the network's inputs and outputs are {} and {}", input_buffers,
       output_buffers, inputs.size(), outputs.size());
}

}  // namespace

Extents::Extents(std::span<const std::int64_t> extents) : size_(extents.size()) {
  if (size_ > kMostAxes) {
    guarded([&] { fail(Code::Resource, "a shape has {} axes, but the limit is {}", size_, kMostAxes); });
  }
  std::ranges::copy(extents, extents_.begin());
}

int thread_count(int threads) { return threads > 0 ? threads : usable_cores(); }

Session::State::State(std::shared_ptr<Network::State> of, int thread_count)
    : network(std::move(of)),
      threads(thread_count),
      input_addresses(network->inputs.size()),
      output_addresses(network->outputs.size()),
      ranges_(network->inputs.size() + network->outputs.size()) {
  key_.reserve(network->inputs.size() * (1 + Extents::kMostAxes));
  key_of_plan_.reserve(key_.capacity());
  NetworkSource& source = *network->source;
  if (source.is_pinned) {
    take_up(network->plans.pinned());
    return;
  }
  {
    const std::scoped_lock lock(source.planning);
    source.read_weights();
  }
  if (!source.batch) return;
  std::vector<InputView> declared;
  for (const PortInfo& port : network->inputs) declared.emplace_back(nullptr, port.elements * *source.batch, 0, false);
  choose_plan(declared);
}

void Session::State::write_key(std::span<const InputView> inputs) {
  const Index batch = batch_of(inputs[0], network->inputs[0]);
  key_.clear();
  for (size_t port = 0; port < inputs.size(); ++port) {
    const Extents& carried = inputs[port].shape;
    const Shape& declared = network->inputs[port].shape;
    if (carried.size() > 0) {
      key_.push_back(std::ssize(carried));
      key_.insert(key_.end(), carried.begin(), carried.end());
    } else {
      key_.push_back(std::ssize(declared));
      key_.push_back(declared[0] * batch);
      key_.insert(key_.end(), declared.begin() + 1, declared.end());
    }
  }
}

void Session::State::take_up(CallPlan next) {
  // If there is no memory for the new plan, the runner is left with neither.
  key_of_plan_.clear();
  const bool has_engine = plan.compiled == next.compiled;
  plan = {};
  if (next.compiled && !runner) {
    runner.emplace(next.compiled->engine, threads);
  } else if (next.compiled && !has_engine) {
    runner->use(next.compiled->engine);
  }
  plan = std::move(next);
  key_of_plan_ = key_;
}

Index Session::State::choose_plan(std::span<const InputView> inputs) {
  for (size_t port = 0; port < inputs.size(); ++port) require_own_shape(inputs[port], network->inputs[port]);
  const NetworkSource& source = *network->source;
  if (!source.is_pinned) {
    write_key(inputs);
    if (key_ != key_of_plan_) take_up(network->plans.for_call(key_));
  }
  const Variant& variant = *plan.variant;
  const Index batch = batch_of(inputs[0], variant.inputs[0]);
  const Graph& graph = variant.model->graph();
  if (variant.mixes_samples && batch > 0 && (source.is_pinned || !graph.symbolic_batch)) {
    const Index fixed = source.is_pinned ? source.batch.value_or(0) : graph.batch;
    if (batch != fixed) {
      fail(Code::Usage, "this network mixes samples, so it runs only the batch that it was loaded for: {}, not {}",
           fixed, batch);
    }
  }
  return batch;
}

void Session::State::accept(std::span<const InputView> inputs, std::span<const OutputView> outputs, Index batch) {
  const Variant& variant = *plan.variant;
  const auto range_of = [](const auto& view, int output) {
    const auto begin = reinterpret_cast<std::uintptr_t>(view.data);
    return Range{begin, output, begin + view.elements * view.element_size};
  };
  for (size_t port = 0; port < inputs.size(); ++port) {
    require_fit(inputs[port], variant.inputs[port], variant.input_types[port], batch);
    input_addresses[port] = inputs[port].data;
    ranges_[port] = range_of(inputs[port], -1);
  }
  for (size_t port = 0; port < outputs.size(); ++port) {
    require_fit(outputs[port], variant.outputs[port], variant.output_types[port], batch);
    output_addresses[port] = outputs[port].data;
    ranges_[inputs.size() + port] = range_of(outputs[port], static_cast<int>(port));
  }
  if (const int output = overlapping_output(ranges_); output >= 0) {
    fail(Code::Usage, "the buffer of `{}` overlaps another", variant.outputs[output].name);
  }
}

void Session::State::run(Index batch) {
  if (batch > 0) runner.value().run(input_addresses, output_addresses, batch);
}

Session::Session(const Network& network, int threads)
    : state_(guarded_with_floats([&] { return std::make_unique<State>(network.state_, thread_count(threads)); })) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::run(std::span<const InputView> inputs, std::span<const OutputView> outputs) {
  guarded([&] {
    require_counts(state_->network->inputs, state_->network->outputs, inputs.size(), outputs.size());
    const Index batch = state_->choose_plan(inputs);
    state_->accept(inputs, outputs, batch);
    state_->run(batch);
  });
}

const std::vector<PortInfo>& Session::outputs_for(std::span<const InputView> inputs) {
  guarded([&] {
    const Network::State& network = *state_->network;
    require_counts(network.inputs, network.outputs, inputs.size(), network.outputs.size());
    state_->choose_plan(inputs);
  });
  return state_->plan.variant->outputs;
}

std::vector<StepProfile> Session::profile(std::span<const InputView> inputs, std::span<const OutputView> outputs) {
  return guarded_with_floats([&] {
    require_counts(state_->network->inputs, state_->network->outputs, inputs.size(), outputs.size());
    const Index batch = state_->choose_plan(inputs);
    state_->accept(inputs, outputs, batch);
    const std::vector<std::string>& names = state_->plan.variant->program().nodes;
    std::vector<StepProfile> steps;
    if (batch == 0) return steps;
    for (const StepTime& time :
         state_->runner.value().profile(state_->input_addresses, state_->output_addresses, batch)) {
      StepProfile& step = steps.emplace_back(StepProfile{time.kind, {}, time.macs, time.seconds});
      for (const int node : time.nodes) step.nodes.push_back(names[node]);
    }
    return steps;
  });
}

int Session::threads() const { return state_->threads; }
std::string_view Session::isa() const { return state_->network->source->isa; }
std::int64_t Session::tile() const { return state_->plan.compiled ? state_->plan.compiled->engine.tile() : 0; }

}  // namespace netc
