#pragma once

// What `run` and `bench` share: which rows go through which network, and who takes the results.

#include <memory>
#include <unordered_map>
#include <vector>

#include "cli/job/accuracy.h"
#include "cli/job/chunk.h"
#include "cli/job/comparison.h"
#include "cli/job/preview.h"
#include "cli/job/top.h"
#include "cli/options.h"
#include "io/arrays/array_writer.h"
#include "model/model.h"
#include "model/value_names.h"

namespace netc {

class Job {
 public:
  /// Finds every mistake that it can before the first weight is read. Both arguments must outlive it.
  Job(const Options& options, const Console& console);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const PortFiles& files() const { return loaded_.files; }
  /// With the nodes that are dumped or compared as further outputs.
  [[nodiscard]] const Network& network() const { return network_; }
  /// How many are to be run: B, or the part that --rows or --shard selects.
  [[nodiscard]] Index examples() const { return selection_.count; }
  /// Whether standard output carries an array or the lines of --top, and so nothing else.
  [[nodiscard]] bool fills_standard_output() const;

  /// Makes sure that no file will be lost, then packs the weights and opens the output files.
  Session start();

  /// The next examples of each input that has a file.
  void read(const Chunk& chunk) const;
  /// Writes, compares and scores the results.
  void take(const Chunk& chunk);
  /// Verifies the inputs, and only then lets the output files appear.
  void finish();

  [[nodiscard]] const std::vector<Preview>& previews() const { return previews_; }
  /// In the order in which the network computes them.
  [[nodiscard]] const std::vector<Comparison>& comparisons() const { return comparisons_; }
  [[nodiscard]] const std::optional<Accuracy>& accuracy() const { return accuracy_; }
  [[nodiscard]] const std::optional<TopClasses>& top() const { return top_; }

 private:
  struct File {
    std::string path;
    std::vector<Result> members;
    std::unique_ptr<ArrayWriter> writer;
  };

  Result result_for(const Port& port);
  void plan_files();
  [[nodiscard]] bool writes_standard_output() const;
  void plan_comparisons(const NamedValue& expectation);
  void plan_accuracy(const NamedValue& labels);
  [[nodiscard]] Port port_for(std::string_view flag, const NamedValue& file) const;

  const Options& options_;
  NetworkAndFiles loaded_;
  Network network_;
  Model& model_;
  Selection selection_;
  std::unordered_map<ValueId, size_t> slots_;  ///< Into the network's outputs, and on into `further_outputs_`.
  std::vector<std::string> further_outputs_;
  std::vector<File> files_;
  std::vector<Preview> previews_;
  std::vector<Comparison> comparisons_;
  std::optional<Accuracy> accuracy_;
  std::optional<TopClasses> top_;
};

}  // namespace netc
