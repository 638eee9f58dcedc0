#include "cli/job.h"

#include <algorithm>
#include <filesystem>

#include "base/system.h"
#include "lang/spelling.h"

namespace netc {
namespace {

constexpr Index kChunkBytes = Index{1} << 18;  // For each thread: what is read stays in cache until it is written.
constexpr Index kMostChunkBytes = Index{1} << 25;

Selection select(const Options& options, const Model& model) {
  if (!model.batch()) {
    fail(Code::Usage, "there is no batch: give the input's data, as in `--input x.npy`, or for bench, `--input 64,32`");
  }
  const Index total = *model.batch();
  if (!options.rows && !options.shard) return {0, total, total};
  if (mixes_samples(model.program())) {
    fail(Code::Data, "{} cannot be used, because this network mixes samples: each result depends on the whole batch",
         options.rows ? "--rows" : "--shard");
  }
  if (options.shard) {  // The first shards take the remainder, as in numpy.array_split.
    const auto [index, count] = *options.shard;
    return {index * (total / count) + std::min(index, total % count), total / count + (index < total % count ? 1 : 0),
            total};
  }
  const Index end = options.rows->end.value_or(total);
  if (std::max(options.rows->begin, end) > total) {
    fail(Code::Data, "--rows goes up to {}, but the batch has only {} rows", std::max(options.rows->begin, end), total);
  }
  return {options.rows->begin, end - options.rows->begin, total};
}

/// The results of a node, named `node`, or `node.port` if it has several.
std::vector<Port> results_of(const Graph& graph, const Node& node) {
  std::vector<Port> ports;
  ports.reserve(node.outputs.size());
  for (const Link& link : node.outputs) {
    ports.push_back(
        {node.outputs.size() == 1 ? node.name : node.name + "." + link.name, graph.tensors[link.tensor].value});
  }
  return ports;
}

/// What a reference's name may stand for.
class Namespace {
 public:
  /// An output and a node may share a name, and yet differ.
  Namespace(const Graph& graph, bool outputs_first) {
    if (outputs_first) add(graph.program.outputs);
    for (const Node& node : graph.nodes) add(results_of(graph, node));
    add(graph.program.outputs);
    add(graph.program.inputs);
    // As a forward hook finds the node in PyTorch: in HNDL's module, or in an nn.Sequential.
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      if (graph.nodes[index].outputs.size() != 1) continue;
      const Port port = results_of(graph, graph.nodes[index])[0];
      ports_.emplace("nodes.n_" + port.name, port);
      ports_.emplace(std::to_string(index), port);
    }
  }

  [[nodiscard]] bool contains(const std::string& name) const { return ports_.contains(name); }

  [[nodiscard]] const Port& at(const std::string& name, const std::string& path) const {
    if (contains(name)) return ports_.at(name);
    const std::vector<std::string_view> names(names_.begin(), names_.end());
    Origin{path}.fail("the network has no output or node named `{}`{}", printable(name), did_you_mean(name, names));
  }

 private:
  void add(const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      if (ports_.emplace(port.name, port).second) names_.push_back(port.name);
    }
  }

  std::unordered_map<std::string, Port> ports_;
  std::vector<std::string> names_;
};

}  // namespace

Job::Job(const Options& options)
    : options_(options), model_(options.model), program_(model_.program()), selection_(select(options, model_)) {
  for (size_t slot = 0; slot < program_.outputs.size(); ++slot) slots_.emplace(program_.outputs[slot].value, slot);
  for (const Port& port : model_.program().outputs) previews_.emplace_back(result_for(port));
  plan_files();
  for (const NamedValue& expectation : options.expect) plan_comparisons(expectation);
  std::ranges::stable_sort(comparisons_, {},
                           [&](const Comparison& each) { return program_.outputs[each.result().slot].value; });
  if (options.labels) plan_accuracy(*options.labels);
  if (options.format == Format::Json && fills_standard_output()) {
    fail(Code::Usage, "standard output cannot carry both an array and --format json");
  }
}

bool Job::fills_standard_output() const {
  return std::ranges::any_of(files_, [](const File& file) { return is_standard_output(file.path); });
}

Result Job::result_for(const Port& port) {
  const auto [entry, is_new] = slots_.emplace(port.value, program_.outputs.size());
  if (is_new) program_.outputs.push_back(port);
  Type type = program_.type(port.value);
  type.shape[0] = checked_multiply(type.shape[0], examples());
  return {port.name, entry->second, type.dtype, type.shape};
}

void Job::plan_files() {
  for (const auto& [path, outputs] : model_.destinations()) {
    File& file = files_.emplace_back(File{path});
    for (const int output : outputs) file.members.push_back(previews_[output].result());
    if (const std::string type = extension_of(path);
        type != ".npy" && type != ".npz" && path != "-" && !path.starts_with("/dev/")) {
      fail(Code::Usage, "results are written as .npy or .npz, so not to {}", path);
    }
  }
  if (!options_.dump.empty()) {
    if (extension_of(options_.dump) != ".npz" && options_.dump != "-" && !options_.dump.starts_with("/dev/")) {
      fail(Code::Usage, "--dump writes an .npz, so not {}", options_.dump);
    }
    File& file = files_.emplace_back(File{options_.dump});
    for (const Node& node : model_.graph().nodes) {
      for (const Port& port : results_of(model_.graph(), node)) file.members.push_back(result_for(port));
    }
  }
  std::vector<std::filesystem::path> targets;
  for (const File& file : files_) {
    std::error_code error;
    const auto target = std::filesystem::weakly_canonical(std::filesystem::absolute(file.path), error);
    if (!error && target != "/dev/null" && std::ranges::count(targets, target) > 0) {
      fail(Code::Usage, "{} would be written twice", file.path);
    }
    targets.push_back(target);
  }
}

Port Job::only_output(std::string_view flag, const std::string& path) const {
  const std::vector<Port>& outputs = model_.program().outputs;
  if (outputs.size() > 1) {
    fail(Code::Usage, "the network has several outputs, so name one, as in `{} {}={}`", flag, outputs[0].name, path);
  }
  return outputs[0];
}

void Job::plan_comparisons(const NamedValue& expectation) {
  const auto& [name, path] = expectation;
  const ArrayFile file(path);
  const Namespace names(model_.graph(), !name.empty());
  const auto compare = [&](const Port& port, const std::string& member) {
    comparisons_.emplace_back(result_for(port), file.open(member), selection_, Tolerance{options_.rtol, options_.atol});
  };
  const std::vector<std::string>& members = file.members();
  if (!name.empty()) return compare(names.at(name, path), members.size() == 1 ? members[0] : name);
  if (!file.is_archive() || members == std::vector<std::string>{"arr_0"}) {
    return compare(only_output("--expect", path), "arr_0");
  }
  if (members.empty()) Origin{path}.fail("it holds no array to compare");
  for (const std::string& member : members) compare(names.at(member, path), member);
}

void Job::plan_accuracy(const NamedValue& labels) {
  const auto& [name, path] = labels;
  const ArrayFile file(path);
  const Port port = name.empty() ? only_output("--labels", path) : Namespace(model_.graph(), true).at(name, path);
  accuracy_.emplace(result_for(port), file.open(file.members().size() == 1 ? file.members()[0] : "labels"), selection_);
}

Engine Job::start() {
  // Tuned for the whole batch, so that its parts, joined, are the same bytes.
  Engine engine = model_.compile(program_, std::max<Index>(selection_.total, 1), options_.isa);
  for (File& file : files_) {
    std::vector<ArrayWriter::Member> members;
    members.reserve(file.members.size());
    for (const Result& result : file.members) members.push_back({result.name, result.dtype, result.shape});
    file.writer = std::make_unique<ArrayWriter>(file.path, members,
                                                file.path == options_.dump || extension_of(file.path) == ".npz");
  }
  for (const auto& reader : model_.input_data()) {
    if (reader) reader->skip(selection_.first);
  }
  return engine;
}

Index Job::bytes_per_example() const {
  Index bytes = 0;
  for (const auto* ports : {&program_.inputs, &program_.outputs}) {
    for (const Port& port : *ports) {
      const Type& type = program_.type(port.value);
      bytes = checked_add(bytes, checked_multiply(element_count(type.shape), size_of(type.dtype)));
    }
  }
  return bytes;
}

Index Job::examples_per_chunk(const Engine& engine) const {
  // An output of k * B rows holds each example in k places, so it cannot be written piece by piece.
  const auto stacks_batches = [&](const Port& port) { return program_.type(port.value).shape[0] > 1; };
  if (mixes_samples(program_) || std::ranges::any_of(program_.outputs, stacks_batches)) return examples();
  const Index bytes = bytes_per_example();
  const Index wanted = round_up(ceil_div(kChunkBytes, bytes), engine.tile()) * threads();
  const Index room = std::max<Index>(kMostChunkBytes / bytes, 1);
  return std::min({examples(), wanted, room < engine.tile() ? room : room / engine.tile() * engine.tile()});
}

Chunk Job::allocate(Index examples) const {
  if (const Index bytes = checked_multiply(bytes_per_example(), examples);
      bytes > kMostChunkBytes && bytes > usable_memory()) {
    fail(Code::Resource,
         "the inputs and outputs of {} examples must be in memory at once, but their {} bytes do not fit", examples,
         bytes);
  }
  const auto buffer_for = [&](const Port& port) {
    Type type = program_.type(port.value);
    type.shape[0] *= examples;
    return Tensor::allocate(type.dtype, type.shape);
  };
  Chunk chunk{examples};
  for (const Port& port : program_.inputs) {
    chunk.input_data.push_back(chunk.inputs.emplace_back(buffer_for(port)).data.get());
  }
  for (const Port& port : program_.outputs) {
    chunk.output_data.push_back(chunk.outputs.emplace_back(buffer_for(port)).data.get());
  }
  return chunk;
}

void Job::read(const Chunk& chunk) {
  for (size_t port = 0; port < chunk.inputs.size(); ++port) {
    const auto& reader = model_.input_data()[port];
    const Type& type = program_.type(program_.inputs[port].value);
    if (reader) reader->read(type.shape[0] * chunk.examples, type.dtype, chunk.inputs[port].data.get());
  }
}

void Job::take(const Chunk& chunk) {
  std::vector<Tensor> outputs = chunk.outputs;  // The last chunk may fill only a part of them.
  for (size_t slot = 0; slot < outputs.size(); ++slot) {
    outputs[slot].shape[0] = program_.type(program_.outputs[slot].value).shape[0] * chunk.examples;
  }
  for (const File& file : files_) {
    for (size_t member = 0; member < file.members.size(); ++member) {
      file.writer->append(member, outputs[file.members[member].slot]);
    }
  }
  for (Preview& preview : previews_) preview.take(outputs[preview.result().slot]);
  for (Comparison& comparison : comparisons_) comparison.take(outputs[comparison.result().slot]);
  if (accuracy_) accuracy_->take(outputs[accuracy_->result().slot]);
}

void Job::finish() {
  for (const auto& reader : model_.input_data()) {
    if (reader) reader->finish();
  }
  for (Comparison& comparison : comparisons_) comparison.finish();
  if (accuracy_) accuracy_->finish();
  model_.check_weights_unchanged();
  for (const File& file : files_) file.writer->close();
  for (const File& file : files_) file.writer->commit();
}

}  // namespace netc
