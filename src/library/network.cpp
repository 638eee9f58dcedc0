#include "io/weights/binding.h"
#include "library/network_state.h"
#include "model/value_names.h"
#include "report/json.h"
#include "report/mermaid.h"
#include "report/summary.h"
#include "report/svg.h"

namespace netc {
namespace {

KeyRule rule_of(const std::string& name, const std::string& text) {
  const auto kind = rule_named(name);
  if (!kind) fail(Code::Usage, "a rule is rename, ignore, transpose or split, not `{}`", name);
  return {*kind, text};
}

void describe(const Program& program, const std::vector<Port>& ports, std::vector<PortInfo>& infos) {
  for (const Port& port : ports) {
    const Type& type = program.type(port.value);
    const auto elements = static_cast<size_t>(element_count(type.shape));
    infos.push_back({port.name, std::string(name_of(type.dtype)), type.shape, elements});
  }
}

std::vector<std::string> weight_keys(const Program& program) {
  std::vector<std::string> keys;
  keys.reserve(program.weights.size());
  for (const WeightDecl& weight : program.weights) keys.push_back(canonical_key(program, weight));
  return keys;
}

}  // namespace

std::string_view version() { return NETC_VERSION; }
std::vector<std::string_view> instruction_sets() { return available_isas(); }

ModelRequest request_for(const LoadOptions& options) {
  ModelRequest request{.weights = options.weights, .seed = options.seed};
  for (const std::string& input : options.inputs) request.ports.add_port(Side::Input, input);
  for (const std::string& output : options.outputs) request.ports.add_port(Side::Output, output);
  for (const std::string& size : options.sizes) request.ports.add_size(size);
  if (!options.dtype.empty()) request.ports.set_dtype(options.dtype);
  for (const auto& [kind, text] : options.rules) request.rules.push_back(rule_of(kind, text));
  if (options.batch < 0) fail(Code::Usage, "the batch to tune for is {}, but cannot be negative", options.batch);
  require_isa(options.isa);
  return request;
}

std::string summary_of(const Graph& graph, bool with_costs, std::string_view format) {
  if (format == "json") return summary_json(graph, weight_keys(graph.program));
  if (graph.nodes.empty() && !graph.ok()) return "";
  if (format == "text") return summary_text(graph, with_costs);
  if (format == "markdown") return summary_markdown(graph, with_costs);
  if (format == "mermaid") return summary_mermaid(graph, with_costs);
  if (format == "svg") return summary_svg(graph);
  fail(Code::Usage, "a summary is text, json, markdown, svg or mermaid, not `{}`", format);
}

Network::State::Source::Source(ModelParts parts, const LoadOptions& options)
    : model(std::move(parts)),
      batch(model.batch() || options.batch == 0 ? model.batch() : options.batch),
      isa(options.isa.empty() ? available_isas().front() : options.isa),
      mixes_samples(netc::mixes_samples(model.program())) {}

Network::State::State(std::shared_ptr<Source> from, std::vector<Port> further)
    : source(std::move(from)), further_outputs(std::move(further)) {
  const Program& program = source->model.program();
  describe(program, program.inputs, inputs);
  describe(program, program.outputs, outputs);
  describe(program, further_outputs, outputs);
}

const Engine& Network::State::compiled(Index batch) {
  const std::scoped_lock lock(source->compiling);
  if (engine) return *engine;
  std::optional<Program> extended;
  if (!further_outputs.empty()) {
    std::vector<Port>& ports = extended.emplace(source->model.program()).outputs;
    ports.insert(ports.end(), further_outputs.begin(), further_outputs.end());
  }
  Engine packed(extended ? *extended : source->model.program(), source->model.load_weights(), batch, source->isa);
  source->model.check_weights_unchanged();
  return engine.emplace(std::move(packed));
}

void Network::State::bind_weights() const {
  const std::scoped_lock lock(source->compiling);
  if (!engine) source->model.bind_weights();
}

NetworkAndFiles Internals::load(const std::string& script, bool is_text, const LoadOptions& options) {
  return guarded([&] {
    ModelRequest request = request_for(options);
    if (is_text) {
      request.text = script;
    } else {
      request.script = script;
    }
    OpenedRequest opened = open_request(request);
    const Network network(std::make_shared<Network::State>(std::move(opened.parts), options));
    return NetworkAndFiles{network, std::move(opened.files)};
  });
}

Network Network::load(const std::string& path, const LoadOptions& options) {
  return Internals::load(path, /*is_text=*/false, options).network;
}

Network Network::from_text(const std::string& script, const LoadOptions& options) {
  return Internals::load(script, /*is_text=*/true, options).network;
}

Network Network::with_outputs(const std::vector<std::string>& nodes) const {
  return guarded([&] {
    const ValueNames names(state_->source->model.graph());
    std::vector<Port> further = state_->further_outputs;
    for (const std::string& node : nodes) further.push_back(names.at(node));
    return Network(std::make_shared<State>(state_->source, std::move(further)));
  });
}

const std::vector<PortInfo>& Network::inputs() const { return state_->inputs; }
const std::vector<PortInfo>& Network::outputs() const { return state_->outputs; }
std::int64_t Network::parameters() const { return state_->source->model.graph().costs.parameters; }
std::int64_t Network::macs() const { return state_->source->model.graph().costs.macs; }
bool Network::mixes_samples() const { return state_->source->mixes_samples; }

std::string Network::summary(bool with_costs, std::string_view format) const {
  return guarded([&] { return summary_of(state_->source->model.graph(), with_costs, format); });
}

Model& Internals::model_of(const Network& network) { return network.state_->source->model; }

}  // namespace netc
