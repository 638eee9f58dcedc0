#include "cli/job/job.h"

#include <algorithm>

#include "cli/overwrites.h"

namespace netc {
namespace {

Index batch_of(const Model& model) {
  if (!model.batch()) {
    fail(Code::Usage, "there is no batch: give the input's data, as in `--input x.npy`, or for bench, `--input 64,32`");
  }
  return *model.batch();
}

}  // namespace

// The network is tuned for the whole batch, whatever part is selected, so that the parts, joined, are the same bytes.
Job::Job(const Options& options, const Console& console)
    : options_(options),
      loaded_(options.scripts[0].load_with_files(options.load)),
      network_(loaded_.network),
      model_(Internals::model_of(network_)),
      selection_(select_rows(options, network_, batch_of(model_))) {
  const std::vector<Port>& outputs = model_.program().outputs;
  for (size_t slot = 0; slot < outputs.size(); ++slot) slots_.emplace(outputs[slot].value, slot);
  for (const Port& port : outputs) previews_.emplace_back(result_for(port));
  plan_files();
  for (const NamedValue& expectation : options.expect) plan_comparisons(expectation);
  std::ranges::stable_sort(comparisons_, {}, [](const Comparison& each) { return each.result().value; });
  if (options.labels) plan_accuracy(*options.labels);
  if (options.top) {
    const Port scores = port_for("--top", {options.top->output, std::to_string(options.top->count)});
    top_.emplace(result_for(scores), options, console);
  }
  if ((options.format == Format::Json || options.top) && writes_standard_output()) {
    fail(Code::Usage, "standard output cannot carry both an array and {}", options.top ? "--top" : "--format json");
  }
  if (!further_outputs_.empty()) network_ = network_.with_outputs(further_outputs_);
}

bool Job::fills_standard_output() const { return top_ || writes_standard_output(); }

bool Job::writes_standard_output() const {
  return std::ranges::any_of(files_, [](const File& file) { return is_standard_output(file.path); });
}

Result Job::result_for(const Port& port) {
  const auto [entry, is_new] = slots_.emplace(port.value, network_.outputs().size() + further_outputs_.size());
  if (is_new) further_outputs_.push_back(port.name);
  Type type = model_.program().type(port.value);
  type.shape[0] = checked_multiply(type.shape[0], examples());
  return {port.name, entry->second, port.value, type.dtype, type.shape};
}

void Job::plan_files() {
  for (const auto& [path, outputs] : files().outputs) {
    if (const std::string type = extension_of(path); type != ".npy" && type != ".npz" && !is_stream(path)) {
      fail(Code::Usage, "results are written as .npy or .npz, so not to {}", path);
    }
    File& file = files_.emplace_back(File{path});
    for (const int output : outputs) file.members.push_back(previews_[output].result());
  }
  if (options_.dump.empty()) return;
  if (extension_of(options_.dump) != ".npz" && !is_stream(options_.dump)) {
    fail(Code::Usage, "--dump writes an .npz, so not {}", options_.dump);
  }
  File& file = files_.emplace_back(File{options_.dump});
  for (const Node& node : model_.graph().nodes) {
    for (const Port& port : results_of(model_.graph(), node)) file.members.push_back(result_for(port));
  }
}

/// What `flag [NAME=]FILE` is about. An output and a node may share a name and yet differ: here it means the output.
Port Job::port_for(std::string_view flag, const NamedValue& file) const {
  const std::vector<Port>& outputs = model_.program().outputs;
  if (file.name.empty() && outputs.size() > 1) {
    fail(Code::Usage, "the network has several outputs, so name one, as in `{} {}={}`", flag, outputs[0].name,
         file.value);
  }
  const auto output = file.name.empty() ? outputs.begin() : std::ranges::find(outputs, file.name, &Port::name);
  return output != outputs.end() ? *output
                                 : ValueNames(model_.graph()).at(file.name, flag == "--top" ? "" : file.value);
}

void Job::plan_comparisons(const NamedValue& expectation) {
  const auto& [name, path] = expectation;
  const ArrayFile file(path);
  const auto compare = [&](const Port& port, const std::string& member) {
    comparisons_.emplace_back(result_for(port), file.open(member), selection_, Tolerance{options_.rtol, options_.atol});
  };
  const std::vector<std::string>& members = file.members();
  if (!name.empty() || !file.is_archive() || members == std::vector<std::string>{"arr_0"}) {
    return compare(port_for("--expect", expectation), members.size() == 1 ? members[0] : name);
  }
  if (members.empty()) Origin{path}.fail("it holds no array to compare");
  const ValueNames names(model_.graph());
  for (const std::string& member : members) compare(names.at(member, path), member);
}

void Job::plan_accuracy(const NamedValue& labels) {
  const ArrayFile file(labels.value);
  const Result scores = result_for(port_for("--labels", labels));
  accuracy_.emplace(scores, file.open(file.members().size() == 1 ? file.members()[0] : "labels"), selection_,
                    options_.threshold);
}

Session Job::start() {
  model_.bind_weights();
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const File& file : files_) paths.push_back(file.path);
  reject_overwrites(paths, *options_.files_read);

  Session session(network_, options_.threads);
  for (File& file : files_) {
    std::vector<ArrayWriter::Member> members;
    members.reserve(file.members.size());
    for (const Result& result : file.members) members.push_back({result.name, result.dtype, result.shape});
    file.writer = std::make_unique<ArrayWriter>(file.path, members,
                                                file.path == options_.dump || extension_of(file.path) == ".npz");
  }
  for (const auto& reader : files().inputs) {
    if (reader) reader->skip(selection_.first);
  }
  return session;
}

void Job::read(const Chunk& chunk) const {
  for (size_t port = 0; port < chunk.inputs().size(); ++port) {
    const Tensor& rows = chunk.inputs()[port];
    if (const auto& reader = files().inputs[port]) reader->read(rows.shape[0], rows.dtype, rows.data.get());
  }
}

void Job::take(const Chunk& chunk) {
  const std::vector<Tensor>& outputs = chunk.outputs();
  for (const File& file : files_) {
    for (size_t member = 0; member < file.members.size(); ++member) {
      file.writer->append(member, outputs[file.members[member].slot]);
    }
  }
  for (Preview& preview : previews_) preview.take(outputs[preview.result().slot]);
  for (Comparison& comparison : comparisons_) comparison.take(outputs[comparison.result().slot]);
  if (accuracy_) accuracy_->take(outputs[accuracy_->result().slot]);
  if (top_) top_->take(outputs[top_->result().slot]);
}

void Job::finish() {
  for (const auto& reader : files().inputs) {
    if (reader) reader->finish();
  }
  for (Comparison& comparison : comparisons_) comparison.finish();
  if (accuracy_) accuracy_->finish();
  model_.check_weights_unchanged();
  for (const File& file : files_) file.writer->close();
  for (const File& file : files_) file.writer->commit();
}

}  // namespace netc
