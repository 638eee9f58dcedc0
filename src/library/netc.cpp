// The public header, over the Model and the Engine that the command line uses.

#include "netc/netc.h"

#include <algorithm>
#include <mutex>

#include "model/model.h"
#include "report/diagnostic_text.h"
#include "report/summary.h"

namespace netc {
namespace {

/// Callers know Error, not Failure.
template <class Action>
auto guarded(const Action& action) {
  try {
    return action();
  } catch (const Failure& failure) {
    const auto* in_script = dynamic_cast<const ScriptFailure*>(&failure);
    throw Error(diagnostics_text(failure.diagnostics, in_script != nullptr ? in_script->script.get() : nullptr, false),
                name_of(failure.diagnostics.front().code));
  }
}

ModelRequest request_for(ModelRequest request, const LoadOptions& options) {
  for (const std::string& input : options.inputs) request.ports.add_port(Side::Input, input);
  for (const std::string& output : options.outputs) request.ports.add_port(Side::Output, output);
  for (const std::string& size : options.sizes) request.ports.add_size(size);
  if (!options.dtype.empty()) request.ports.set_dtype(options.dtype);
  if (options.batch < 1) fail(Code::Usage, "the batch to tune for is {}, but must be 1 or more", options.batch);
  request.weights = options.weights;
  request.seed = options.seed;
  return request;
}

std::vector<PortInfo> describe(const Program& program, const std::vector<Port>& ports) {
  std::vector<PortInfo> infos;
  for (const Port& port : ports) {
    const Type& type = program.type(port.value);
    const auto elements = static_cast<size_t>(element_count(type.shape));
    infos.push_back({port.name, std::string(name_of(type.dtype)), type.shape, elements});
  }
  return infos;
}

/// Checks the callers' buffers against the ports, and gives their addresses.
template <class Void>
void unpack(std::span<const BufferView<Void>> views, const std::vector<PortInfo>& ports, size_t batch,
            std::vector<Void*>& addresses) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const BufferView<Void>& view = views[i];
    const DType dtype = *dtype_named(ports[i].dtype);
    const auto size = static_cast<size_t>(size_of(dtype));
    if (view.element_size != size || (size != 2 && view.is_float != is_float(dtype))) {
      fail(Code::Usage, "the buffer of `{}` must hold {}", ports[i].name, ports[i].dtype);
    }
    if (view.elements % ports[i].elements != 0 || view.elements / ports[i].elements != batch) {
      fail(Code::Usage, "the buffer of `{}` has {} elements, but an example has {} and the batch is {}", ports[i].name,
           view.elements, ports[i].elements, batch);
    }
    addresses[i] = view.data;
  }
}

template <class Void>
bool overlap(const BufferView<Void>& one, const OutputView& other) {
  const auto begin = reinterpret_cast<std::uintptr_t>(one.data);
  const auto other_begin = reinterpret_cast<std::uintptr_t>(other.data);
  return begin < other_begin + other.elements * other.element_size &&
         other_begin < begin + one.elements * one.element_size;
}

}  // namespace

std::string_view version() { return NETC_VERSION; }

struct Network::State {
  State(ModelRequest request, const LoadOptions& options)
      : model(request_for(std::move(request), options)),
        inputs(describe(model.program(), model.program().inputs)),
        outputs(describe(model.program(), model.program().outputs)),
        costs(known_costs(model.graph())),
        batch(std::max<Index>(model.batch().value_or(options.batch), 1)),
        batch_is_fixed(mixes_samples(model.program())),
        isa(options.isa) {}

  const Engine& compiled() {
    const std::scoped_lock lock(mutex);
    if (!engine) engine = model.compile(model.program(), batch, isa);
    return *engine;
  }

  Model model;
  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
  Costs costs;
  Index batch;
  bool batch_is_fixed;
  std::string isa;
  std::mutex mutex;
  std::optional<Engine> engine;
};

Network Network::load(const std::string& path, const LoadOptions& options) {
  return Network(guarded([&] { return std::make_shared<State>(ModelRequest{path}, options); }));
}

Network Network::from_text(const std::string& script, const LoadOptions& options) {
  const ModelRequest request{std::string(kTextName), script};
  return Network(guarded([&] { return std::make_shared<State>(request, options); }));
}

const std::vector<PortInfo>& Network::inputs() const { return state_->inputs; }
const std::vector<PortInfo>& Network::outputs() const { return state_->outputs; }
std::int64_t Network::parameters() const { return state_->costs.parameters; }
std::int64_t Network::macs() const { return state_->costs.macs; }
std::string Network::summary(bool with_costs) const { return summary_text(state_->model.graph(), with_costs); }

struct Session::State {
  State(const std::shared_ptr<Network::State>& of, int threads)
      : network(of), runner(of->compiled(), threads), inputs(of->inputs.size()), outputs(of->outputs.size()) {}

  std::shared_ptr<Network::State> network;
  Runner runner;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
};

Session::Session(const Network& network, int threads)
    : state_(guarded(
          [&] { return std::make_unique<State>(network.state_, threads > 0 ? threads : available_threads()); })) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::run(std::span<const InputView> inputs, std::span<const OutputView> outputs) {
  guarded([&] {
    const Network::State& network = *state_->network;
    if (inputs.size() != network.inputs.size() || outputs.size() != network.outputs.size()) {
      fail(Code::Usage, "the run got {} and {} buffers, but the network's inputs and outputs are {} and {}",
           inputs.size(), outputs.size(), network.inputs.size(), network.outputs.size());
    }
    const size_t examples = inputs[0].elements / network.inputs[0].elements;
    unpack(inputs, network.inputs, examples, state_->inputs);
    unpack(outputs, network.outputs, examples, state_->outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto overlaps_it = [&](const auto& view) { return overlap(view, outputs[i]); };
      if (std::ranges::any_of(inputs, overlaps_it) || std::ranges::any_of(outputs.first(i), overlaps_it)) {
        fail(Code::Usage, "the buffer of `{}` overlaps another", network.outputs[i].name);
      }
    }
    const auto batch = static_cast<Index>(examples);
    if (network.batch_is_fixed && batch != network.batch) {
      fail(Code::Usage, "this network mixes samples, so it runs only the batch that it was loaded for: {}, not {}",
           network.batch, batch);
    }
    if (batch > 0) state_->runner.run(state_->inputs, state_->outputs, batch);
  });
}

}  // namespace netc
