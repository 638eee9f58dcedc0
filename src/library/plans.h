#pragma once

// A network's plans. One call's shapes lead to a plan in three steps, and each step's result is shared:
//
//     the shape of an example   ->  Variant       a program, resolved for those sizes
//     the program's weights     ->  BoundWeights  their loader, and what has been packed of them
//     the batch, by its tile    ->  Engine
//
// Each step is a function of the shapes alone. So it makes no difference to a result whether a plan was found or made,
// nor which others there are.

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/engine.h"
#include "library/network_source.h"

namespace netc {

/// Adds to a total for as long as it lives.
class MemoryCharge {
 public:
  MemoryCharge(std::atomic<Index>& total, Index bytes) : total_(total), bytes_(bytes) { total_ += bytes_; }
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge() { total_ -= bytes_; }

 private:
  std::atomic<Index>& total_;
  Index bytes_;
};

struct ChargedEngine {
  ChargedEngine(Engine made, std::atomic<Index>& total, Index bytes) : engine(std::move(made)), charge(total, bytes) {}

  Engine engine;
  MemoryCharge charge;
};

/// A network at one value of each named size.
struct Variant {
  std::shared_ptr<Model> model;
  std::optional<Program> extended;  ///< The model's program with further outputs, if there are any.
  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
  std::vector<DType> input_types;
  std::vector<DType> output_types;
  bool mixes_samples = false;

  // Only for making plans.
  std::shared_ptr<BoundWeights> weights;
  std::optional<Compiler> compiler;
  std::map<Index, std::weak_ptr<const ChargedEngine>> engines;  ///< By tile.
  std::optional<MemoryCharge> charge;

  [[nodiscard]] const Program& program() const { return extended ? *extended : model->program(); }
};

/// All that a call needs.
struct CallPlan {
  std::shared_ptr<Variant> variant;
  std::shared_ptr<const ChargedEngine> compiled;  ///< Null for an empty batch.
};

/// Any number of threads may use it. It must outlive the plans that it gives.
class Plans {
 public:
  Plans(NetworkSource& source, std::vector<std::string> further_outputs)
      : source_(source), further_outputs_(std::move(further_outputs)) {}

  /// The shapes of a call's inputs, one after the other, each behind its rank.
  using Key = std::vector<Index>;

  /// It allocates nothing if the plan is there, and then does not wait for another thread that is making one.
  CallPlan for_call(const Key& key);
  /// The one plan of a pinned network.
  CallPlan pinned();

  [[nodiscard]] const std::vector<std::string>& further_outputs() const { return further_outputs_; }

 private:
  struct Entry {
    Entry(CallPlan made, std::atomic<Index>& total);

    CallPlan plan;
    std::list<const Key*>::iterator place;  // In `by_last_use_`.
    MemoryCharge charge;
  };

  std::optional<CallPlan> find(const Key& key);
  void add(const Key& key, const CallPlan& plan);
  void drop_oldest();
  std::shared_ptr<Variant> variant_for(std::span<const Shape> inputs);
  std::shared_ptr<const ChargedEngine> engine_for(Variant& variant, Index batch);

  NetworkSource& source_;
  const std::vector<std::string> further_outputs_;
  std::atomic<Index> bytes_ = 0;  // An estimate, without the weights.

  // Guarded by NetworkSource::planning.
  std::map<std::vector<Shape>, std::weak_ptr<Variant>> variants_;
  std::optional<CallPlan> pinned_;
  Index dropped_bytes_ = 0;  // Since the system last got memory back.

  ForkSafeMutex lookup_;  // Guards what follows.
  std::map<Key, Entry> entries_;
  std::list<const Key*> by_last_use_;  // The latest first.
};

/// The model, with the results of these nodes as further outputs. It has no weights and no engines yet.
std::shared_ptr<Variant> describe_variant(std::shared_ptr<Model> model,
                                          const std::vector<std::string>& further_outputs);

}  // namespace netc
