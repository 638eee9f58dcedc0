#include <cstring>

#include "io/bytes.h"
#include "io/weights/binding.h"
#include "library/network_state.h"
#include "report/json.h"
#include "report/mermaid.h"
#include "report/summary.h"
#include "report/svg.h"

namespace netc {
namespace {

std::vector<KeyRule> rules_of(const std::string& name, const std::string& text) {
  if (name == "rules") return read_rules(text);
  const auto kind = rule_named(name);
  if (!kind) fail(Code::Usage, "a rule is rename, ignore, transpose or split, not `{}`", name);
  return {{*kind, text}};
}

WeightsFile copy_of(const std::vector<ArrayView>& arrays) {
  WeightsFile weights{.path = "<weights>"};
  for (const ArrayView& array : arrays) {
    StoredTensor& stored = weights.tensors.emplace_back();
    stored.key = array.name;
    stored.shape.assign(array.shape.begin(), array.shape.end());
    const std::optional<DType> dtype = dtype_of(array);
    if (!dtype) {
      stored.foreign_dtype = array.dtype;
      continue;
    }
    const std::optional<Index> bytes = claimed_byte_size(stored.shape, *dtype);
    if (!bytes) fail(Code::Weights, "the tensor `{}` cannot be {}", printable(stored.key), to_string(stored.shape));
    const Tensor copy{*dtype, stored.shape, row_major_strides(stored.shape), allocate_bytes(*bytes)};
    if (*bytes > 0) std::memcpy(copy.data.get(), array.data, *bytes);
    stored.dtype = *dtype;
    stored.load = [copy] { return Tensor(copy); };
  }
  return weights;
}

/// Of a graph that could not be lowered, since its inputs' shapes are open.
std::vector<PortInfo> describe_open(const Graph& graph, const std::vector<Link>& ports) {
  std::vector<PortInfo> infos;
  for (const Link& port : ports) {
    const GraphTensor& tensor = graph.tensors[port.tensor];
    Shape shape = tensor.shape;
    if (!shape.empty() && !graph.symbolic_batch) shape[0] = 1;
    const auto elements = static_cast<size_t>(shape.empty() ? 0 : element_count(shape));
    infos.push_back({port.name, std::string(name_of(tensor.dtype)), std::move(shape), elements});
  }
  return infos;
}

struct OpenedSource {
  std::shared_ptr<NetworkSource> source;
  PortFiles files;
};

OpenedSource open_source(const std::string& script, bool is_text, const LoadOptions& options, bool is_pinned) {
  ModelRequest request = request_for(options);
  if (is_text) {
    request.text = script;
  } else {
    request.script = script;
  }
  OpenedRequest opened = open_request(request, is_pinned ? OpenSizes::Refuse : OpenSizes::Allow);
  auto ports = is_pinned ? std::nullopt : std::optional(std::move(opened.ports));
  return {std::make_shared<NetworkSource>(std::move(opened.parts), std::move(ports), options), std::move(opened.files)};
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

std::optional<DType> dtype_of(const ArrayView& array) {
  // NumPy names a long double by its width.
  return array.dtype == "float128" && sizeof(long double) == 16 ? DType::LongDouble : dtype_named(array.dtype);
}

ModelRequest request_for(const LoadOptions& options) {
  ModelRequest request{.weights = options.weights, .seed = options.seed};
  for (const std::string& input : options.inputs) request.ports.add_port(Side::Input, input);
  for (const std::string& output : options.outputs) request.ports.add_port(Side::Output, output);
  for (const std::string& size : options.sizes) request.ports.add_size(size);
  if (!options.dtype.empty()) request.ports.set_dtype(options.dtype);
  for (const auto& [kind, text] : options.rules) {
    for (KeyRule& rule : rules_of(kind, text)) request.rules.push_back(std::move(rule));
  }
  if (options.tensors && !options.weights.empty()) fail(Code::Usage, "the weights are a file or tensors, not both");
  if (options.tensors) request.tensors = copy_of(*options.tensors);
  if (options.batch < 0) fail(Code::Usage, "the batch to pin is {}, but cannot be negative", options.batch);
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

Network::State::State(std::shared_ptr<NetworkSource> from, std::vector<std::string> further_outputs)
    : source(std::move(from)), plans(*source, std::move(further_outputs)) {
  const ModelSource& models = source->models;
  if (models.is_open() && plans.further_outputs().empty()) {
    inputs = describe_open(models.graph(), models.graph().inputs);
    outputs = describe_open(models.graph(), models.graph().outputs);
    return;
  }
  const std::shared_ptr<Variant> declared = describe_variant(models.declared(), plans.further_outputs());
  inputs = std::move(declared->inputs);
  outputs = std::move(declared->outputs);
}

NetworkAndFiles Internals::load(const std::string& script, bool is_text, const LoadOptions& options, bool is_pinned) {
  return guarded_with_floats([&] {
    OpenedSource opened = open_source(script, is_text, options, is_pinned);
    const Network network(std::make_shared<Network::State>(std::move(opened.source), std::vector<std::string>{}));
    return NetworkAndFiles{network, std::move(opened.files)};
  });
}

Network Network::load(const std::string& path, const LoadOptions& options) {
  return Internals::load(path, /*is_text=*/false, options, /*is_pinned=*/options.batch > 0).network;
}

Network Network::from_text(const std::string& script, const LoadOptions& options) {
  return Internals::load(script, /*is_text=*/true, options, /*is_pinned=*/options.batch > 0).network;
}

void Network::prepare() const {
  guarded_with_floats([&] {
    NetworkSource& source = *state_->source;
    std::unique_lock lock(source.planning);
    if (!source.models.has_weights()) return;
    if (source.is_pinned) {
      lock.unlock();
      state_->plans.pinned();
      return;
    }
    source.pack_ahead();
    source.read_weights();
  });
}

Network Network::with_outputs(const std::vector<std::string>& nodes) const {
  return guarded_with_floats([&] {
    std::vector<std::string> further = state_->plans.further_outputs();
    further.insert(further.end(), nodes.begin(), nodes.end());
    return Network(std::make_shared<State>(state_->source, std::move(further)));
  });
}

const std::vector<PortInfo>& Network::inputs() const { return state_->inputs; }
const std::vector<PortInfo>& Network::outputs() const { return state_->outputs; }

std::int64_t Network::parameters() const {
  return guarded_with_floats([&] {
    const std::scoped_lock lock(state_->source->planning);
    return state_->source->parameters();
  });
}

std::int64_t Network::macs() const {
  return guarded([&] { return state_->source->models.declared()->graph().costs.macs; });
}

bool Network::mixes_samples() const {
  return guarded([&] { return netc::mixes_samples(state_->source->models.declared()->program()); });
}

std::string Network::summary(bool with_costs, std::string_view format) const {
  return guarded_with_floats([&] { return summary_of(state_->source->models.graph(), with_costs, format); });
}

Model& Internals::model_of(const Network& network) { return *network.state_->source->models.declared(); }

}  // namespace netc
