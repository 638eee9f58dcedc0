#pragma once

// What `run` and `bench` share: which rows go through which program, and who takes the results.

#include <memory>
#include <span>
#include <vector>

#include "cli/accuracy.h"
#include "cli/comparison.h"
#include "cli/options.h"
#include "cli/preview.h"
#include "engine/engine.h"
#include "io/array_writer.h"
#include "model/model.h"

namespace netc {

/// Some examples' inputs and outputs, in the form that Runner takes.
struct Chunk {
  Index examples = 0;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<const void*> input_data;
  std::vector<void*> output_data;
};

class Job {
 public:
  /// Finds every mistake that it can before the first weight is read. The options must outlive it.
  explicit Job(const Options& options);

  [[nodiscard]] const Model& model() const { return model_; }
  /// The network, with the nodes that are dumped or compared as further outputs.
  [[nodiscard]] const Program& program() const { return program_; }
  /// How many are to be run: B, or the part that --rows or --shard selects.
  [[nodiscard]] Index examples() const { return selection_.count; }
  [[nodiscard]] int threads() const { return threads_; }
  /// Whether standard output carries an array, and so nothing else.
  [[nodiscard]] bool fills_standard_output() const;

  /// Opens the output files and packs the weights.
  Engine start();

  /// How many examples to take at a time, so that memory does not grow with the batch.
  [[nodiscard]] Index examples_per_chunk(const Engine& engine) const;
  [[nodiscard]] Chunk allocate(Index examples) const;
  /// The next `chunk.examples` of each input that has a file.
  void read(const Chunk& chunk);
  /// Writes, compares and scores the results.
  void take(const Chunk& chunk);
  /// Verifies the inputs, and only then lets the output files appear.
  void finish();

  [[nodiscard]] const std::vector<Preview>& previews() const { return previews_; }
  /// In the order in which the network computes them.
  [[nodiscard]] const std::vector<Comparison>& comparisons() const { return comparisons_; }
  [[nodiscard]] const std::optional<Accuracy>& accuracy() const { return accuracy_; }

 private:
  struct File {
    std::string path;
    std::vector<Result> members;
    std::unique_ptr<ArrayWriter> writer;
  };

  Result result_for(const Port& port);
  void plan_files();
  void plan_comparisons(const NamedValue& expectation);
  void plan_accuracy(const NamedValue& labels);
  [[nodiscard]] Port only_output(std::string_view flag, const std::string& path) const;
  [[nodiscard]] Index bytes_per_example() const;

  const Options& options_;
  Model model_;
  Program program_;
  Selection selection_;
  int threads_ = options_.threads > 0 ? options_.threads : available_threads();
  std::unordered_map<ValueId, size_t> slots_;  ///< Into `program_.outputs`.
  std::vector<File> files_;
  std::vector<Preview> previews_;
  std::vector<Comparison> comparisons_;
  std::optional<Accuracy> accuracy_;
};

}  // namespace netc
